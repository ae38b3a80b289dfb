package workload

import (
	"crypto/rand"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
)

// columns lists, for each matrix and slot, the terms that use that variable.
// A term's wire is here the row's slot, and its distance the way back to it.
// The last slot is the constant one.
type columns [3][blockSize + 1][]term

func (p *PoRep) columns() *columns {
	c := new(columns)
	for row, g := range p.gates {
		for side, terms := range g.sides {
			for _, t := range terms {
				slot := (t.slot + blockSize + 1) % (blockSize + 1)
				c[side][slot] = append(c[side][slot], term{wire{row, (p.blocks - t.distance) % p.blocks}, t.coefficient})
			}
		}
	}
	return c
}

// used returns the slots whose variables a matrix uses.
func (c *columns) used(side int) []int {
	var slots []int
	for slot, terms := range c[side][:blockSize] {
		if len(terms) > 0 {
			slots = append(slots, slot)
		}
	}
	return slots
}

// setup is the secret state of a key.
type setup struct {
	*PoRep
	*columns
	// basis[slot][block] is the Lagrange polynomial of that row at τ.
	basis [blockSize][]groth16.Scalar
	// inputs[side][v] is input v's polynomial at τ.
	inputs [3][]fr.Element
}

// Key makes a key in bellman's form, from random secrets. Its points are computed as
// they are read, from a table of 32 bytes a row.
func (p *PoRep) Key() *groth16.ProvingKey {
	c, f := NewCeremony(p.Rows(), rand.Text()), arith.BLS12381.Fr()
	n := uint64(c.Domain.Size())
	vanishing := f.Sub(f.Exp(c.Tau, n), f.One())
	s := p.newSetup(c.Tau, f.ToMontgomery(c.Domain.Root), f.Mul(vanishing, f.Inverse(f.ToMontgomery(groth16.Scalar{n}))))
	return c.Key(Polynomials{Inputs: Filecoin.Inputs, Variables: p.Variables(), InA: s.mask(0, Filecoin.Inputs), InB: s.mask(1, 1), At: s.at})
}

// newSetup evaluates the basis, L(τ) = numerator / (τ/x - 1) for the row at x,
// and the inputs' polynomials.
func (p *PoRep) newSetup(tau, root, numerator groth16.Scalar) *setup {
	s, f := &setup{PoRep: p, columns: p.columns()}, arith.BLS12381.Fr()
	inverseRoot := f.Inverse(root)
	lagrange := func(count, firstRow, step int) []groth16.Scalar {
		basis := make([]groth16.Scalar, count)
		f.Powers(basis, f.Mul(tau, f.Exp(inverseRoot, uint64(firstRow))), f.Exp(inverseRoot, uint64(step)))
		for i := range basis {
			basis[i] = f.Sub(basis[i], f.One())
		}
		f.InverseVector(basis, basis)
		f.ScaleVector(basis, basis, numerator)
		return basis
	}
	var totals [blockSize]fr.Element
	arith.Parallel(blockSize, 1, func(lo, hi int) {
		for slot := lo; slot < hi; slot++ {
			s.basis[slot] = lagrange(p.blocks, slot, blockSize)
			var total fr.Element
			for i := range s.basis[slot] {
				total.Add(&total, (*fr.Element)(&s.basis[slot][i]))
			}
			totals[slot] = total
		}
	})
	for side := range s.inputs {
		s.inputs[side] = make([]fr.Element, Filecoin.Inputs)
		for _, t := range s.columns[side][blockSize] {
			addTimes(&s.inputs[side][0], &totals[t.slot], t.coefficient)
		}
	}
	for v, binding := range lagrange(Filecoin.Inputs, p.blocks*blockSize, 1) {
		addTimes(&s.inputs[0][v], (*fr.Element)(&binding), 1)
	}
	return s
}

func addTimes(sum, x *fr.Element, times int) {
	for range times {
		sum.Add(sum, x)
	}
	for range -times {
		sum.Sub(sum, x)
	}
}

// at returns a variable's polynomial of one matrix at τ.
func (s *setup) at(side, variable int) (sum fr.Element) {
	if variable < Filecoin.Inputs {
		return s.inputs[side][variable]
	}
	block, slot := (variable-Filecoin.Inputs)/blockSize, (variable-Filecoin.Inputs)%blockSize
	for _, t := range s.columns[side][slot] {
		from := block + t.distance
		if from >= s.blocks {
			from -= s.blocks
		}
		addTimes(&sum, (*fr.Element)(&s.basis[t.slot][from]), t.coefficient)
	}
	return sum
}

// mask has a bit for the first inputs, and for the aux variables that the matrix uses.
func (s *setup) mask(side, inputs int) []uint64 {
	slots, mask := s.used(side), make([]uint64, (s.Variables()+63)/64)
	set := func(v int) { mask[v/64] |= 1 << (v % 64) }
	for v := range inputs {
		set(v)
	}
	for block := range s.blocks {
		for _, slot := range slots {
			set(s.variable(block, wire{slot: slot}))
		}
	}
	return mask
}
