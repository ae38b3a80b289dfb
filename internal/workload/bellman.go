package workload

import (
	"crypto/sha512"
	"fmt"
	"math/bits"
	"sort"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/logsource"
)

// Ceremony holds the secrets of a development key in bellman's form, in Montgomery form.
// Whoever has them, or their seed, can forge proofs.
type Ceremony struct {
	Domain                    curve.Domain
	Tau                       curve.Scalar
	alpha, beta, gamma, delta curve.Scalar
}

// NewCeremony derives the secrets for a circuit of so many rows from a seed.
func NewCeremony(rows int, seed string) Ceremony {
	c := Ceremony{Domain: bellman.Domain(bits.Len(uint(rows - 1)))}
	for i, secret := range []*curve.Scalar{&c.Tau, &c.alpha, &c.beta, &c.gamma, &c.delta} {
		digest := sha512.Sum512(fmt.Append(nil, i, " ", seed))
		*secret = curve.Scalar(*new(fr.Element).SetBytes(digest[:]))
	}
	return c
}

// Polynomials describes a circuit to a [Ceremony].
type Polynomials struct {
	// Inputs counts the constant one and the public values, and Variables counts all.
	Inputs, Variables int
	// InA and InB have a bit for each variable that the matrix uses.
	InA, InB []uint64
	// At returns a variable's polynomial of A, B or C at τ, for a side of 0, 1 or 2.
	// It must be safe for concurrent use.
	At func(side, variable int) fr.Element
}

// Key makes a key without matrices. Its points are given as logarithms, which are
// computed as they are read.
func (c Ceremony) Key(p Polynomials) *groth16.ProvingKey {
	const on = bellman.Curve
	f, n := arith.BLS12381.Fr(), c.Domain.Size()
	// combined gives (β u + α v + w) / divisor for the variables from start on, plain.
	combined := func(divisor curve.Scalar, start int) func([]curve.Scalar, int) {
		alpha, beta, over := fr.Element(c.alpha), fr.Element(c.beta), fr.Element(f.FromMontgomery(f.Inverse(divisor)))
		return func(dst []curve.Scalar, first int) {
			for i := range dst {
				u, v, w := p.At(0, start+first+i), p.At(1, start+first+i), p.At(2, start+first+i)
				w.Add(&w, u.Mul(&u, &beta)).Add(&w, v.Mul(&v, &alpha))
				dst[i] = curve.Scalar(*w.Mul(&w, &over))
			}
		}
	}
	lowest := f.FromMontgomery(f.Mul(f.Sub(f.Exp(c.Tau, uint64(n)), f.One()), f.Inverse(c.delta)))
	h := logsource.New(on, curve.G1, n-1, func(dst []curve.Scalar, first int) {
		f.Powers(dst, f.Mul(lowest, f.Exp(c.Tau, uint64(first))), c.Tau)
	})

	point := func(g curve.Group, log curve.Scalar) curve.Point {
		return on.Generator(g).Mul(f.FromMontgomery(log))
	}
	vk := &groth16.VerifyingKey{
		Curve: on, Alpha1: point(curve.G1, c.alpha),
		Beta2: point(curve.G2, c.beta), Gamma2: point(curve.G2, c.gamma), Delta2: point(curve.G2, c.delta),
		IC: curve.Points{Curve: on, Group: curve.G1, Data: make([]byte, p.Inputs*on.PointSize(curve.G1))},
	}
	ic := make([]curve.Scalar, p.Inputs)
	combined(c.gamma, 0)(ic, 0)
	arith.BLS12381.Group(1).MulGenerator(vk.IC.Data, ic)
	return &groth16.ProvingKey{
		Curve: on, Variables: p.Variables, Public: p.Inputs - 1, Form: groth16.Coefficients, Domain: c.Domain,
		Alpha1: vk.Alpha1, Beta1: point(curve.G1, c.beta), Delta1: point(curve.G1, c.delta), Beta2: vk.Beta2, Delta2: vk.Delta2,
		A: p.query(0, curve.G1, p.InA), B1: p.query(1, curve.G1, p.InB), B2: p.query(1, curve.G2, p.InB),
		L: groth16.Query{Points: logsource.New(on, curve.G1, p.Variables-p.Inputs, combined(c.delta, p.Inputs)), First: p.Inputs},
		H: h, VerifyingKey: vk,
	}
}

// query returns the points of the variables that a matrix uses.
func (p Polynomials) query(side int, g curve.Group, mask []uint64) groth16.Query {
	before := make([]int, len(mask)+1)
	for i, word := range mask {
		before[i+1] = before[i] + bits.OnesCount64(word)
	}
	read := func(dst []curve.Scalar, first int) {
		word := sort.SearchInts(before, first+1) - 1
		for point := before[word]; point < first+len(dst); word++ {
			for left := mask[word]; left != 0 && point < first+len(dst); left, point = left&(left-1), point+1 {
				if point >= first {
					log := p.At(side, 64*word+bits.TrailingZeros64(left))
					dst[point-first] = log.Bits()
				}
			}
		}
	}
	return groth16.Query{Points: logsource.New(bellman.Curve, g, before[len(mask)], read), Mask: mask}
}
