package bellman

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// Density says which variables a circuit uses in A and in B, and so which have
// points. Variable i of its kind has bit i%64 of word i/64. Every input is in A.
type Density struct{ AAux, BInput, BAux []uint64 }

// Key returns the proving key for a circuit of that density. Its variables are
// the inputs, then the aux ones. It lasts until p is closed.
func (p *Params) Key(d Density) (*groth16.ProvingKey, error) {
	counts := p.Counts()
	everyInput := slices.Repeat([]uint64{^uint64(0)}, words(counts.Inputs))
	a, errA := counts.mask("A", everyInput, d.AAux)
	b, errB := counts.mask("B", d.BInput, d.BAux)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, &groth16.InputError{Path: p.file.Path(), Err: err}
	}
	return p.KeyWithMasks(a, b)
}

// KeyWithMasks is [Params.Key] for a density that is given as the masks of a [groth16.Query].
func (p *Params) KeyWithMasks(a, b []uint64) (*groth16.ProvingKey, error) {
	key := p.key
	key.A.Mask, key.B1.Mask, key.B2.Mask = a, b, b
	if err := cmp.Or(checkUsed("A", key.A), checkUsed("B", key.B1), key.Validate()); err != nil {
		return nil, &groth16.InputError{Path: p.file.Path(), Err: err}
	}
	key.Backing = lentFile{p.file}
	return &key, nil
}

func checkUsed(name string, q groth16.Query) error {
	used := 0
	for _, word := range q.Mask {
		used += bits.OnesCount64(word)
	}
	if used != q.Points.Len() {
		return fmt.Errorf("the circuit uses %d variables in %s, and the key has %d points: it is for another circuit", used, name, q.Points.Len())
	}
	return nil
}

// lentFile lets a prover see that a key's file has changed, and leaves closing it
// to its Params.
type lentFile struct{ file *inputfile.Mapping }

func (f lentFile) Path() string  { return f.file.Path() }
func (f lentFile) Changed() bool { return f.file.Changed() }
func (lentFile) Close() error    { return nil }

func words(bits int) int { return (bits + 63) / 64 }

// mask joins the bits of the inputs and of the aux variables.
func (c Counts) mask(name string, inputs, aux []uint64) ([]uint64, error) {
	if len(inputs) < words(c.Inputs) || len(aux) < words(c.Aux) {
		return nil, fmt.Errorf("the density of %s has %d and %d words, too few for the key's %d inputs and %d aux variables",
			name, len(inputs), len(aux), c.Inputs, c.Aux)
	}
	mask := make([]uint64, words(c.Inputs+c.Aux))
	copyBits(mask, 0, inputs, 0, c.Inputs)
	copyBits(mask, c.Inputs, aux, 0, c.Aux)
	return mask, nil
}

// copyBits sets in dst, from bit `to` on, the n bits of src from bit `from` on,
// and returns how many of those are set.
func copyBits(dst []uint64, to int, src []uint64, from, n int) (set int) {
	for n > 0 {
		count := min(n, 64-to%64, 64-from%64)
		part := src[from/64] >> (from % 64) & (^uint64(0) >> (64 - count))
		dst[to/64] |= part << (to % 64)
		set += bits.OnesCount64(part)
		to, from, n = to+count, from+count, n-count
	}
	return set
}
