// Package devkey makes gnark's keys for development. This one process draws their secrets, and
// whoever knows those can forge proofs.
package devkey

import (
	"errors"
	"fmt"
	"runtime"

	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint"
	"github.com/sourcegraph/conc/panics"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/logsource"
)

// Keys are a proving key, whose lists of points are [logsource.Source]s, and its verifying key.
type Keys struct {
	Proving   gnarkview.Key
	Verifying gnark.VerifyingKey

	curve   curve.Curve
	fr      arith.Field
	secrets [][]curve.Scalar
}

// Warning returns what to tell whoever makes the keys.
func (k *Keys) Warning() string {
	vk, _ := gnarkview.VerifyingKeyOf(k.Verifying) // it is well formed
	return vk.Warning()
}

// Close wipes the logarithms.
func (k *Keys) Close() error {
	for _, values := range k.secrets {
		arith.Parallel(len(values), 1<<16, func(lo, hi int) { clear(values[lo:hi]) })
	}
	return nil
}

// Make draws the secrets from crypto/rand, and does the field arithmetic on every processor.
// The system need not have been checked.
func Make(s gnarkview.System) (k *Keys, err error) {
	k = &Keys{curve: s.Curve, fr: arith.ID(s.Curve).Fr()}
	if err = s.CheckCounts(); err == nil && panics.Try(func() { err = k.derive(s) }) != nil {
		err = errors.New("a constraint or a commitment names a wire or a coefficient that it lacks")
	}
	if err != nil {
		_ = k.Close()
		return nil, fmt.Errorf("no key can be made for the constraint system: %w", err)
	}
	return k, nil
}

func (k *Keys) derive(s gnarkview.System) error {
	const g1, g2 = curve.G1, curve.G2
	fr, shape := k.fr, s.Shape()
	domain, err := gnarkview.NewDomain(k.curve, shape.Rows)
	if err != nil {
		return err
	}
	notInL, err := shape.NotInL()
	if err != nil {
		return err
	}
	// A secret is zero, or τ on the domain, with negligible probability.
	tau, alpha, beta, delta := fr.Random(), fr.Random(), fr.Random(), fr.Random()
	gamma := fr.ToMontgomery(logsource.DevelopmentGamma)
	overGamma, overDelta := fr.Inverse(gamma), fr.Inverse(delta)

	basis := arith.Lagrange(fr, domain.LogSize, domain.Root, fr.One(), tau, curve.Scalar{1})
	u, v, w := hostmem.Make[curve.Scalar](shape.Wires), hostmem.Make[curve.Scalar](shape.Wires), hostmem.Make[curve.Scalar](shape.Wires)
	k.secrets = append(k.secrets, basis, u, v, w)
	k.evaluate(s, basis, [3][]curve.Scalar{u, v, w})

	// w becomes βu + αv + w.
	p := &k.Proving
	p.Curve, p.Size, p.InfinityA, p.InfinityB = k.curve, uint64(domain.Size()), make([]bool, len(u)), make([]bool, len(v))
	arith.Parallel(len(w), 1<<12, func(lo, hi int) {
		term := new(curve.Scalar)
		for i := lo; i < hi; i++ {
			p.InfinityA[i], p.InfinityB[i] = u[i].IsZero(), v[i].IsZero()
			fr.MulInto(term, &u[i], &beta)
			fr.AddInto(&w[i], &w[i], term)
			fr.MulInto(term, &v[i], &alpha)
			fr.AddInto(&w[i], &w[i], term)
		}
	})

	point := func(g curve.Group, log curve.Scalar) curve.Point {
		return k.curve.Generator(g).Mul(fr.FromMontgomery(log))
	}
	key, inB := &p.Points, others(p.InfinityB)
	key.Curve, key.Domain = k.curve, domain
	key.Alpha1, key.Beta1, key.Delta1, key.Beta2, key.Delta2 = point(g1, alpha), point(g1, beta), point(g1, delta), point(g2, beta), point(g2, delta)
	key.A.Points = k.source(g1, u, others(p.InfinityA), fr.One())
	key.B1.Points, key.B2.Points = k.source(g1, v, inB, fr.One()), k.source(g2, v, inB, fr.One())
	key.L.Points = k.source(g1, w, others(notInL), overDelta)
	key.H = k.quotient(domain, tau, overDelta)

	vk := gnarkview.VerifyingParts{Key: key, Gamma2: point(g2, gamma)}
	public := make([]int, 1+shape.Public)
	for i := range public {
		public[i] = i
	}
	own, pedersenBase := shape.Commitments.CommitmentIndexes(), point(g2, fr.Random())
	vk.IC, vk.Hashed = k.source(g1, w, append(public, own...), overGamma), shape.Commitments.GetPublicAndCommitmentCommitted(own, len(public))
	for _, c := range shape.Commitments {
		sigma := fr.Random()
		p.Bases = append(p.Bases, gnarkview.Basis{
			Commit: k.source(g1, w, c.PrivateCommitted, overGamma), Knowledge: k.source(g1, w, c.PrivateCommitted, fr.Mul(sigma, overGamma)),
		})
		vk.Pedersen = append(vk.Pedersen, [2]curve.Point{pedersenBase, pedersenBase.Mul(fr.FromMontgomery(sigma)).Neg()})
	}
	k.Verifying, err = vk.Build()
	return err
}

// evaluate finds each wire's polynomials of A, B and C at τ, from the plain Lagrange basis there. Every
// processor passes over all the terms, and adds up those of its own runs of wires.
func (k *Keys) evaluate(s gnarkview.System, basis []curve.Scalar, sums [3][]curve.Scalar) {
	const run = 1 << 12
	runs := (len(sums[0]) + run - 1) / run
	workers := min(runtime.GOMAXPROCS(0), runs)
	arith.Parallel(workers, 1, func(first, end int) {
		own, product := make([]bool, runs), new(curve.Scalar)
		for i := range own {
			own[i] = first <= i%workers && i%workers < end
		}
		s.EachRow(0, len(s.Instructions), func(row uint32, sides *[3][]constraint.Term) {
			for side, terms := range sides {
				for _, t := range terms {
					if !own[t.VID/run] {
						continue
					}
					sum, term := &sums[side][t.VID], &basis[row]
					if t.CID != constraint.CoeffIdOne {
						k.fr.MulInto(product, term, &s.Coefficients[t.CID])
						term = product
					}
					k.fr.AddInto(sum, sum, term)
				}
			}
		})
	})
}

// others lists the wires that are not absent.
func others(absent []bool) []int {
	wires := hostmem.Make[int](len(absent))[:0]
	for wire, skip := range absent {
		if !skip {
			wires = append(wires, wire)
		}
	}
	return wires
}

// source has a point for each of the wires, whose logarithm is its plain value times the factor.
func (k *Keys) source(g curve.Group, values []curve.Scalar, wires []int, factor curve.Scalar) curve.PointSource {
	return logsource.New(k.curve, g, len(wires), func(dst []curve.Scalar, first int) {
		for i := range dst {
			k.fr.MulInto(&dst[i], &values[wires[first+i]], &factor)
		}
	})
}

// quotient has the points τⁱ (τⁿ - 1) / δ in bit-reversed order, but for the last.
func (k *Keys) quotient(domain curve.Domain, tau, overDelta curve.Scalar) curve.PointSource {
	fr := k.fr
	vanishing := fr.Sub(fr.Exp(tau, uint64(domain.Size())), fr.One())
	powers := arith.ReversedPowers(fr, domain.LogSize, fr.FromMontgomery(fr.Mul(vanishing, overDelta)), tau)
	k.secrets = append(k.secrets, powers.Low, powers.High)
	return logsource.New(k.curve, curve.G1, domain.Size()-1, func(dst []curve.Scalar, first int) {
		for i := range dst {
			fr.MulInto(&dst[i], &powers.High[(first+i)/len(powers.Low)], &powers.Low[(first+i)%len(powers.Low)])
		}
	})
}
