package ceremony

import (
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/ceremony/internal/pieces"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
)

// An audit has what one pass over a .ptau leaves of it. The weights are the powers of a random ρ, so one MSM over each point
// serves every check, and needs no transform. A wrong file passes only if ρ is a root of a polynomial of degree below 2^30.
type audit struct {
	*job
	*circom.Powers
	rho curve.Scalar // in Montgomery form
	// prefixes[list][p] is Σ ρⁱ Pᵢ over the list's first 2^p points.
	prefixes [len(circom.PowersGroups)][]curve.Point
	// bases[list][p] is Σ Lⱼ / (ρ ωʲ - 1) over the basis of that size.
	bases [circom.BetaG2][]curve.Point
	// The points at the ends of each list.
	first, second, last [len(circom.PowersGroups)]curve.Point
}

// audit reads a file, and lets the two functions add steps for its lists and its bases. With a nil visitBasis, it leaves out the bases.
func (j *job) audit(p *circom.Powers, part string, visit, visitBasis func(*pieces.Points)) (_ *audit, err error) {
	a, fr := &audit{job: j, Powers: p, rho: j.fr.Random()}, j.fr
	for i, list := range p.Lists {
		for at, point := range map[*curve.Point]int{&a.first[i]: 0, &a.second[i]: min(1, list.Len()-1), &a.last[i]: list.Len() - 1} {
			if *at, err = list.At(point); err != nil {
				return nil, err
			}
		}
		a.prefixes[i] = slices.Repeat([]curve.Point{j.curve.Infinity(list.Group)}, bits.Len(uint(list.Len()-1))+1)
		for log := range a.prefixes[i] {
			for piece, part := range j.Cover(list.Slice(1<<log/2, min(1<<log, list.Len()))) {
				points := piece.Load(part)
				visit(points)
				points.Weigh(points.Weights(func(dst []curve.Scalar) { fr.Powers(dst, a.power(part.First), a.rho) }), &a.prefixes[i][log])
			}
		}
	}
	for i := 0; i < len(p.Bases) && p.Prepared && visitBasis != nil; i++ {
		a.bases[i] = slices.Repeat([]curve.Point{j.curve.Infinity(p.Bases[i].Group)}, p.TopBasis(i)+1)
		for log := range a.bases[i] {
			basis, root := p.Basis(i, log), j.root(log)
			for piece, part := range j.Cover(basis) {
				points := piece.Load(part)
				visitBasis(points)
				points.Weigh(points.Weights(func(dst []curve.Scalar) { a.basisWeights(dst, root, part.First-basis.First) }), &a.bases[i][log])
			}
		}
	}
	if err := j.run(part); err != nil {
		return nil, err
	}
	for _, sums := range a.prefixes {
		for log := 1; log < len(sums); log++ {
			sums[log] = sums[log].Add(sums[log-1])
		}
	}
	return a, nil
}

// root returns the root of unity of order 2^log, in Montgomery form. The caller has made sure that there is one.
func (j *job) root(log int) curve.Scalar {
	domain, _ := circom.NewDomain(j.curve, log)
	return j.fr.ToMontgomery(domain.Root)
}

// power returns the plain ρⁿ.
func (a *audit) power(n int) curve.Scalar { return a.fr.FromMontgomery(a.fr.Exp(a.rho, uint64(n))) }

func (a *audit) basisWeights(dst []curve.Scalar, root curve.Scalar, first int) {
	fr := a.fr
	fr.Powers(dst, fr.Mul(a.rho, fr.Exp(root, uint64(first))), root)
	minusOne := fr.Sub(curve.Scalar{}, fr.One())
	arith.Parallel(len(dst), 1<<12, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			fr.AddInto(&dst[i], &dst[i], &minusOne)
		}
	})
	fr.InverseVector(dst, dst)
	fr.FromMontgomeryVector(dst, dst)
}

// checkPowers checks that each list starts as the record says, and that each point is τ times the one before.
func (a *audit) checkPowers(record *circom.PowersRecord) error {
	g1, g2 := a.curve.Generator(curve.G1), a.curve.Generator(curve.G2)
	starts := record.After
	starts[circom.TauG1], starts[circom.TauG2] = g1, g2
	for i, list := range a.Lists {
		if a.first[i] != starts[i] {
			return invalid(a.File, "%s: its first point is not what the contributions have made", list.Name)
		}
		// Σ ρⁱ Pᵢ₋₁ and Σ ρⁱ Pᵢ, for i from 1
		sum := a.prefixes[i][len(a.prefixes[i])-1]
		earlier, later := sum.Mul(a.power(1)).Add(a.last[i].Mul(a.power(list.Len())).Neg()), sum.Add(a.first[i].Neg())
		if list.Group == curve.G1 && !sameRatio(earlier, later, g2, record.After[circom.TauG2]) ||
			list.Group == curve.G2 && !sameRatio(g1, record.After[circom.TauG1], earlier, later) {
			return invalid(a.File, "%s: its points are not the powers of the tau that the contributions have made", list.Name)
		}
	}
	return nil
}

// checkBases uses Pᵢ = Σ ωⁱʲ Lⱼ, from which Σ ρⁱ Pᵢ = (ρⁿ - 1) Σ Lⱼ / (ρ ωʲ - 1).
func (a *audit) checkBases() error {
	for i, sums := range a.bases {
		for log, sum := range sums {
			n := 1 << log
			excess := sum.Mul(a.fr.Sub(a.power(n), curve.Scalar{1})).Add(a.prefixes[i][log].Neg())
			if excess.IsInfinity() {
				continue
			}
			// A file that was cut from a larger one has the power that its list lacks.
			if n <= a.Lists[i].Len() || !sameRatio(a.last[i].Mul(a.power(n-1)), excess, a.first[circom.TauG2], a.second[circom.TauG2]) {
				return invalid(a.File, "%s: its basis of 2^%d points does not follow from %s", a.Bases[i].Name, log, a.Lists[i].Name)
			}
		}
	}
	return nil
}
