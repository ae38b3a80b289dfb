package workload

import (
	"context"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/stages"
)

// Synthesis is a [stages.Synthesizer] of the PoRep assignment that Seed selects.
type Synthesis struct {
	*PoRep
	Seed Stream
	// Parallel uses every processor, where Filecoin's synthesis of a partition
	// uses one.
	Parallel bool
}

// Again implements [stages.Repeater].
func (s Synthesis) Again() stages.Source { return s }

// Synthesize computes the witness, and a and b.
func (s Synthesis) Synthesize(ctx context.Context, _ *groth16.ProvingKey, dst stages.Values) error {
	field, aux := s.Seed.Scalars(groth16.BLS12381), s.blocks*blockSize
	for v := range Filecoin.Inputs {
		dst.Witness[v] = field(v)
		if v == 0 {
			dst.Witness[v] = groth16.Scalar{1}
		}
		dst.A[aux+v], dst.B[aux+v] = arith.BLS12381.Fr().ToMontgomery(dst.Witness[v]), groth16.Scalar{}
	}
	grain := s.blocks
	if s.Parallel {
		grain = 16
	}
	arith.Parallel(s.blocks, grain, func(lo, hi int) {
		for block := lo; block < hi && ctx.Err() == nil; block++ {
			s.block(block, field, dst)
		}
	})
	return context.Cause(ctx)
}

// small holds -2 to 4 in Montgomery form: all that a side of a bit gate can be.
var small = func() (table [7]groth16.Scalar) {
	for i := range table {
		table[i] = groth16.Scalar(*new(fr.Element).SetInt64(int64(i - 2)))
	}
	return table
}()

func (s Synthesis) block(block int, field func(int) groth16.Scalar, dst stages.Values) {
	first, f := block*blockSize, arith.BLS12381.Fr()
	witness, a, b := dst.Witness[Filecoin.Inputs+first:][:blockSize], dst.A[first:][:blockSize], dst.B[first:][:blockSize]
	bit := func(w wire) int { return int(s.Seed.Word(s.variable(block, w)) & 1) }
	element := func(w wire) groth16.Scalar { return field(s.variable(block, w)) }
	for slot := range s.gates {
		g := &s.gates[slot]
		var z, left, y int
		switch g.kind {
		case freeBit:
			z = bit(wire{slot: slot})
			left, y = 1-z, z
		case xor:
			x := bit(g.operands[1])
			y = bit(g.operands[0])
			z = x ^ y
			left = 3*z + x
		case choose, longChoose:
			p, q := bit(g.operands[1]), bit(g.operands[2])
			y = bit(g.operands[0])
			z = q ^ y&(p^q)
			left = 2*z - p - q + y*int(g.kind-choose)
		case freeField:
			a[slot], b[slot] = element(wire{slot: slot}), f.One()
			witness[slot] = f.FromMontgomery(a[slot])
			continue
		case square:
			a[slot] = element(g.operands[0])
			b[slot], witness[slot] = a[slot], f.FromMontgomery(f.Mul(a[slot], a[slot]))
			continue
		case sum:
			a[slot], b[slot] = f.Add(element(g.operands[0]), element(g.operands[1])), f.One()
			witness[slot] = f.FromMontgomery(a[slot])
			continue
		}
		witness[slot], a[slot], b[slot] = groth16.Scalar{uint64(z)}, small[left+2], small[y+2]
	}
}
