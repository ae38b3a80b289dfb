package workload

import (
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

// Key makes a key in bellman's form: no matrices, no points at infinity, and H
// for the quotient's coefficients. Its points are given as logarithms, which
// are computed as they are read, from a table of 32 bytes a row.
func (p *PoRep) Key() *groth16.ProvingKey {
	const c, generator = groth16.BLS12381, 7
	f, n := arith.BLS12381.Fr(), 1<<p.logSize()
	root, _ := f.RootOfUnity(generator, p.logSize())
	tau, alpha, beta, gamma, delta := f.Random(), f.Random(), f.Random(), f.Random(), f.Random()
	vanishing := f.Sub(f.Exp(tau, uint64(n)), f.One())
	s := p.newSetup(tau, root, f.Mul(vanishing, f.Inverse(f.ToMontgomery(groth16.Scalar{uint64(n)}))))

	// (β u + α v + w) / divisor, plain
	combine := func(divisor groth16.Scalar) func(u, v, w fr.Element) groth16.Scalar {
		a, b, over := fr.Element(alpha), fr.Element(beta), fr.Element(f.FromMontgomery(f.Inverse(divisor)))
		return func(u, v, w fr.Element) groth16.Scalar {
			w.Add(&w, u.Mul(&u, &b)).Add(&w, v.Mul(&v, &a))
			return groth16.Scalar(*w.Mul(&w, &over))
		}
	}
	overGamma, overDelta := combine(gamma), combine(delta)
	ic := make([]groth16.Scalar, Filecoin.Inputs)
	for v := range ic {
		ic[v] = overGamma(s.inputs[0][v], s.inputs[1][v], s.inputs[2][v])
	}
	l := groth16.NewLogSource(c, groth16.G1, p.blocks*blockSize, func(dst []groth16.Scalar, first int) {
		for i := range dst {
			block, slot := (first+i)/blockSize, (first+i)%blockSize
			dst[i] = overDelta(s.at(0, block, slot), s.at(1, block, slot), s.at(2, block, slot))
		}
	})
	lowest := f.FromMontgomery(f.Mul(vanishing, f.Inverse(delta)))
	h := groth16.NewLogSource(c, groth16.G1, n-1, func(dst []groth16.Scalar, first int) {
		f.Powers(dst, f.Mul(lowest, f.Exp(tau, uint64(first))), tau)
	})

	point := func(g groth16.Group, log groth16.Scalar) groth16.Point {
		return c.Generator(g).Mul(f.FromMontgomery(log))
	}
	vk := &groth16.VerifyingKey{
		Curve: c, Alpha1: point(groth16.G1, alpha),
		Beta2: point(groth16.G2, beta), Gamma2: point(groth16.G2, gamma), Delta2: point(groth16.G2, delta),
		IC: groth16.Points{Curve: c, Group: groth16.G1, Data: make([]byte, len(ic)*c.PointSize(groth16.G1))},
	}
	arith.BLS12381.Group(1).MulGenerator(vk.IC.Data, ic)
	return &groth16.ProvingKey{
		Curve: c, Variables: p.Variables(), Public: Filecoin.Inputs - 1, Form: groth16.Coefficients,
		Domain: groth16.Domain{LogSize: p.logSize(), Root: f.FromMontgomery(root), Shift: groth16.Scalar{generator}},
		Alpha1: vk.Alpha1, Beta1: point(groth16.G1, beta), Delta1: point(groth16.G1, delta), Beta2: vk.Beta2, Delta2: vk.Delta2,
		A: s.query(0, groth16.G1, Filecoin.Inputs), B1: s.query(1, groth16.G1, 1), B2: s.query(1, groth16.G2, 1),
		L: groth16.Query{Points: l, First: Filecoin.Inputs}, H: h, VerifyingKey: vk,
	}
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

// at returns an aux variable's polynomial of one matrix at τ.
func (s *setup) at(side, block, slot int) (sum fr.Element) {
	for _, t := range s.columns[side][slot] {
		from := block + t.distance
		if from >= s.blocks {
			from -= s.blocks
		}
		addTimes(&sum, (*fr.Element)(&s.basis[t.slot][from]), t.coefficient)
	}
	return sum
}

// query returns the points of the first inputs, and of the aux variables that
// the matrix uses.
func (s *setup) query(side int, g groth16.Group, inputs int) groth16.Query {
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
	read := func(dst []groth16.Scalar, first int) {
		for i := range dst {
			var log fr.Element
			if aux := first + i - inputs; aux < 0 {
				log = s.inputs[side][first+i]
			} else {
				log = s.at(side, aux/len(slots), slots[aux%len(slots)])
			}
			dst[i] = log.Bits()
		}
	}
	return groth16.Query{Points: groth16.NewLogSource(groth16.BLS12381, g, inputs+len(slots)*s.blocks, read), Mask: mask}
}
