package card

import (
	"context"
	"encoding/binary"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/internal/arith"
)

// Chunk is how many variables the split counts together, as in split.cuh.
// Batches, and the parts of a query, begin at multiples of it.
const Chunk = 1024

func chunks(variables int) int { return (variables + Chunk - 1) / Chunk }

// Terms are the scalars of an MSM, one for each variable.
type Terms struct {
	Scalars   cuda.Ptr // plain; on the card or in pinned host memory
	Variables int
	// Stacked, unless it is zero, is the number of vectors that lie at Scalars, one after
	// another. Each has sums of its own. Scratch is then how much of the lane's is free.
	Stacked int
	Scratch int64
	// Bits and Wide are set if the vector is packed. Wide is the mask of its wide elements,
	// and Scalars has only those, in Montgomery form. It must be split before an MSM.
	Bits, Wide cuda.Ptr
	// BitVectors, unless it is zero, is the number of vectors of bits that lie at Scalars,
	// BitStride bytes apart. Each has sums of its own, of the points under its ones.
	BitVectors, BitStride int
	// Suspect lists, after a split, the chunks in which a value is r or more.
	Suspect []int

	chosen cuda.Ptr // a bit for each variable that takes part, or null for all
	before []uint32 // how many are chosen before each chunk, and in all
	ones   bool     // whether every chosen scalar is one
}

// results returns how many sums an MSM has for each query.
func (t Terms) results() int { return max(t.Stacked, t.BitVectors, 1) }

// Count returns how many variables take part.
func (t Terms) Count() int {
	if t.chosen == 0 {
		return t.Variables
	}
	return int(t.before[len(t.before)-1])
}

// SplitBytes returns the memory in which a split of that many variables is kept.
func SplitBytes(variables int) int64 { return int64(chunks(variables)) * (2*Chunk/8 + 4) }

// Split sorts all of a witness into its ones and the rest that are not zero.
// Both refer to memory, which has SplitBytes.
func (l *Lane) Split(ctx context.Context, k *Kernels, witness Terms, memory cuda.Ptr) (ones, rest Terms, err error) {
	n := chunks(witness.Variables)
	ones, rest = witness, witness
	ones.chosen, rest.chosen, ones.ones = memory, memory.Add(int64(n)*Chunk/8), true
	counts := rest.chosen.Add(int64(n) * Chunk / 8)

	l.kernel(ctx, l.main, "split", func() {
		if witness.Wide != 0 {
			l.main.Launch(k.splitPacked, cuda.Cover(n, splitThreads),
				u(ones.chosen), u(rest.chosen), u(counts), u(witness.Bits), u(witness.Wide), u(witness.Variables))
			return
		}
		r := arith.ID(k.curve).Fr().Modulus()
		l.main.Launch(k.split, cuda.Grid{Blocks: n, Threads: splitThreads},
			u(ones.chosen), u(rest.chosen), u(counts), u(witness.Scalars), u(witness.Variables), r[0], r[1], r[2], r[3])
	})
	packed := l.download(ctx, counts, 4*n)
	l.finish(&err)
	if err != nil {
		return Terms{}, Terms{}, err
	}
	for half, t := range []*Terms{&ones, &rest} {
		t.before = make([]uint32, n+1)
		for i := range n {
			const suspect = 1 << 15
			count := binary.LittleEndian.Uint16(packed[4*i+2*half:])
			if count&suspect != 0 {
				t.Suspect = append(t.Suspect, i)
			}
			t.before[i+1] = t.before[i] + uint32(min(count&^suspect, Chunk))
		}
	}
	return ones, rest, nil
}
