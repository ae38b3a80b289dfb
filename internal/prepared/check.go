package prepared

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
)

// ErrOtherCircuit is the error of [CheckCircuit] for matrices that a key was not made from.
var ErrOtherCircuit = errors.New("its constraints do not give the key's points: it is not the key's circuit, or the key is damaged")

// CheckCircuit compares a key's three matrices with its points. vk.IC has a point for
// each variable that L lacks.
//
// The key has C only inside L = (βA + αB + C) / δ, from where it can be had only as part of
// a proof. Finding a witness is hard, but the constraints' derivative at a random point r is linear:
//
//	Ax ∘ Br + Ar ∘ By = Cz
//
// For a random solution, and h the quotient of the two sides' difference, the key must give
//
//	e(A(x), B(r)) e(A(r), B(y)) e(A(z), β) e(α, B(z)) = e(L(z) + H(h), δ) e(IC(z), γ)
func CheckCircuit(ctx context.Context, backend *device.Backend, key *groth16.ProvingKey, vk *groth16.VerifyingKey) error {
	c, err := newCircuit(key)
	if err != nil {
		return err
	}
	return c.check(ctx, backend, ErrOtherCircuit, func(k *algebra) bool {
		r := k.random(key.Variables)
		ar, br := k.product(sideA, r), k.product(sideB, r)
		x, y, z := k.tangent(ar, br)
		nh := k.cross(k.product(sideA, x), br)
		k.fr.AddVector(nh, nh, k.cross(ar, k.product(sideB, y)))
		k.fr.SubVector(nh, nh, k.derive(k.product(sideC, z)))

		inL, rest := k.split(key.L, z)
		a := func(w vector) []byte { return k.query(curve.G1, key.A, w).Bytes() }
		b := func(w vector) []byte { return k.query(curve.G2, key.B2, w).Bytes() }
		overDelta := k.sum(curve.G1, key.L.Points, inL).Add(k.quotient(nh))
		return arith.ID(key.Curve).Pairing().IsOne(
			slices.Concat(a(x), a(r), a(z), key.Alpha1.Bytes(), overDelta.Neg().Bytes(), k.sum(curve.G1, vk.IC, rest).Neg().Bytes()),
			slices.Concat(b(r), b(y), key.Beta2.Bytes(), b(z), key.Delta2.Bytes(), vk.Gamma2.Bytes()))
	})
}

var errWrongPoints = errors.New("the prepared points do not agree with the key: the device, the memory or the disk is faulty")

// checkPoints compares a random combination of the prepared points with the same one of the
// key's own points. It applies the package's algebra to the scalars, and not to the points.
func (c *circuit) checkPoints(ctx context.Context, backend *device.Backend, p Sources) error {
	return c.check(ctx, backend, errWrongPoints, func(k *algebra) bool {
		fr, n := k.fr, k.key.Domain.Size()
		weights, w := k.random(p.H.Len()), k.random(k.key.Variables)
		got := k.sum(curve.G1, p.H, weights).Add(k.sum(curve.G1, p.L, w))

		var product vector // what is folded in place of c
		if k.hasC() {
			product = k.product(sideC, w)
		} else {
			product = k.scaled(weights[n:], fr.Sub(curve.Scalar{}, fr.One()))
		}
		nh := weights[:n]
		for side, other := range k.crossed() {
			u, x := k.constants(other), k.product(side, w)
			if k.firstFolded(side) > 0 {
				fr.SubVector(x, x, k.scaled(k.constants(side), w[0]))
			}
			if !k.hasC() {
				fr.AddVector(product, product, k.times(u, x))
			}
			fr.AddVector(nh, nh, k.cross(u, x))
		}
		fr.SubVector(nh, nh, k.derive(product))
		return got == k.query(curve.G1, k.key.L, w).Add(k.quotient(nh))
	})
}

// check returns failure unless holds is true.
func (c *circuit) check(ctx context.Context, backend *device.Backend, failure error, holds func(*algebra) bool) error {
	return c.compute(ctx, backend, func(k *algebra) {
		if !holds(k) {
			k.err = cmp.Or(k.err, failure)
		}
	})
}

// random draws scalars of 64 bits, whose MSMs are quick. They need only be unknown to whatever is wrong.
func (k *algebra) random(n int) vector {
	v := hostmem.Make[curve.Scalar](n)
	arith.Parallel(n, 1<<16, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			v[i][0] = rand.Uint64()
		}
	})
	k.fr.ToMontgomeryVector(v, v)
	return v
}

// product returns one of the matrices times w.
func (k *algebra) product(side int, w vector) vector {
	m, rows := k.sides[side], hostmem.Make[curve.Scalar](k.key.Domain.Size())
	arith.Parallel(len(m.placed), 1, func(lo, hi int) {
		term := &new([2]curve.Scalar)[0] // which shares no cache line
		for _, p := range m.placed[lo:hi] {
			p.each(0, len(w), func(variable, row int, value uint32) {
				k.fr.MulInto(term, &m.Values[value], &w[variable])
				k.fr.AddInto(&rows[row], &rows[row], term)
			})
		}
	})
	k.fr.FromMontgomeryVector(rows, rows) // a coefficient has one factor of R too many
	return rows
}

// cross returns (D p) ∘ q + p ∘ (D q). It overwrites q.
func (k *algebra) cross(p, q vector) vector {
	first := k.derive(slices.Clone(p))
	k.fr.MulVector(first, first, q)
	k.fr.MulVector(q, p, k.derive(q))
	k.fr.AddVector(q, q, first)
	return q
}

// quotient returns the sum for the key's own H, given the values of n h on the domain, which it overwrites.
func (k *algebra) quotient(nh vector) curve.Point {
	fr, domain := k.fr, k.key.Domain
	k.apply(nh, func(ops *device.Ops, v device.Vector) {
		if k.key.Form == groth16.CosetValues {
			ops.InverseNTT(domain, v, v, device.Inverse{Scale: device.ToCoset})
			ops.NTT(domain, v)
			return
		}
		ops.InverseNTT(domain, v, v, device.Inverse{})
		if k.key.Form == groth16.Coefficients {
			ops.Reverse(v)
		}
	})
	factor := fr.Inverse(k.number(len(nh)))
	if k.key.Form == groth16.CosetValues { // these are the values of h (Xⁿ - 1)
		factor = fr.Mul(factor, fr.Sub(fr.Exp(fr.ToMontgomery(domain.Shift), uint64(len(nh))), fr.One()))
	}
	return k.sum(curve.G1, k.key.H, nh).Mul(fr.FromMontgomery(factor))
}

// split returns the values of the variables that have a point in the query, and those of the others.
func (k *algebra) split(q groth16.Query, w vector) (in, rest vector) {
	if end := q.First + q.Points.Len(); q.Mask == nil {
		return w[q.First:end], slices.Concat(w[:q.First], w[end:])
	}
	in = make(vector, 0, q.Points.Len())
	for v, value := range w {
		if covers(q, v) {
			in = append(in, value)
		} else {
			rest = append(rest, value)
		}
	}
	return in, rest
}

func (k *algebra) query(g curve.Group, q groth16.Query, w vector) curve.Point {
	in, _ := k.split(q, w)
	return k.sum(g, q.Points, in)
}

// sum multiplies the points by the first scalars on the CPU, so that a card does not check its own work.
func (k *algebra) sum(g curve.Group, source curve.PointSource, w vector) curve.Point {
	c, size := k.key.Curve, k.key.Curve.PointSize(g)
	var sums bytes.Buffer
	k.err = cmp.Or(k.err, inChunks(k.ctx, &sums, source.Len(), 1<<20, func(lo, hi int) ([]byte, error) {
		points, plain := hostmem.Make[byte]((hi-lo)*size), hostmem.Make[curve.Scalar](hi-lo)
		if err := source.ReadPoints(points, lo); err != nil {
			return nil, err
		}
		k.fr.FromMontgomeryVector(plain, w[lo:hi])
		return arith.ID(c).Group(int(g)).MSM(points, nil, plain), nil
	}))
	total, parts := c.Infinity(g), curve.Points{Curve: c, Group: g, Data: sums.Bytes()}
	for i := range parts.Len() {
		total = total.Add(parts.At(i))
	}
	return total
}
