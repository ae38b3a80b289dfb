package plonk

import (
	"context"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/internal/schema"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/stage"
)

func (r *round) placePolynomials(q *Quotient) {
	size := r.n + excess
	r.placeAll(size, &q.LRO, &q.Pi, q.Proof)
	r.place(z, size, &q.Z)
	for j, name := range parts {
		r.place(name, size, &q.H[j])
	}
}

// opened lists the polynomials that are opened at ζ after the linearised one, without factors.
func (r *round) opened(q Quotient) (terms []term) {
	for j, p := range q.LRO {
		terms = append(terms, term{multiple: multiple{point: q.Proof.LRO[j]}, own: p})
	}
	terms = append(terms, r.fixedTerm(scalar{}, s1), r.fixedTerm(scalar{}, s2))
	for i := range r.Commitments {
		terms = append(terms, r.fixedTerm(scalar{}, qcp+i))
	}
	return terms
}

// evaluate finds the values that the proof claims, and the linearised polynomial. The commitment to
// that follows from the others, as it does for the verifier.
func (r *round) evaluate(in CommittedQuotient) Evaluated {
	out := Evaluated{Quotient: Quotient(in), Linearised: r.vector(wires, r.n+excess)}
	r.placePolynomials(&out.Quotient)
	c, proof := r.challenges(in.Proof), &out.Proof
	r.compute("evaluate", func(a algebra) {
		proof.Values = []scalar{{}}
		for _, t := range a.opened(out.Quotient) {
			if t.own.Len == 0 {
				t.own = a.fixed(t.fixed, a.temp[0])
			}
			proof.Values = append(proof.Values, a.Evaluate(t.own, c.Zeta))
		}
		proof.Shifted = a.Evaluate(out.Z, a.mul(c.Zeta, a.Domain.Root))

		terms := a.linearised(out.Quotient, c)
		a.combine(out.Linearised, terms)
		var multiples []multiple
		for _, t := range terms {
			multiples = append(multiples, t.multiple)
		}
		out.Commitment = plus(a.Curve.Infinity(curve.G1), multiples...)
		proof.Values[0] = a.Evaluate(out.Linearised, c.Zeta)
	})
	return out
}

// linearised returns the terms of what is left of the quotient's equation, once the claimed values are put in.
//
//	l·Ql + r·Qr + l·r·Qm + o·Qo + Qk + Σ Qcpᵢ(ζ)·πᵢ
//	+ α·β·z(ωζ)·(l + β·S1(ζ) + γ)·(r + β·S2(ζ) + γ)·S3
//	+ (α²·L₀(ζ) - α·Π (wⱼ + β·uʲ·ζ + γ))·z
//	- (ζⁿ - 1)·(h1 + ζⁿ⁺²·h2 + ζ²ⁿ⁺⁴·h3)
func (r *round) linearised(q Quotient, c Challenges) []term {
	p := q.Proof
	w, s, selectors := p.Values[1:4], p.Values[4:6], p.Values[6:]
	vanishing := r.Sub(r.pow(c.Zeta, r.n), one)
	first := r.mul(vanishing, r.inverse(r.mul(scalar{uint64(r.n)}, r.Sub(c.Zeta, one))))
	own, permuted := c.Alpha, r.mul(c.Alpha, c.Beta, p.Shifted)
	for j := range w {
		own = r.mul(own, r.add(w[j], r.mul(c.Beta, r.pow(r.Domain.Shift, j), c.Zeta), c.Gamma))
	}
	for j := range s {
		permuted = r.mul(permuted, r.add(w[j], r.mul(c.Beta, s[j]), c.Gamma))
	}
	terms := []term{
		r.fixedTerm(w[0], ql), r.fixedTerm(w[1], qr), r.fixedTerm(r.mul(w[0], w[1]), qm), r.fixedTerm(w[2], qo), r.fixedTerm(one, qk),
		r.fixedTerm(permuted, s3),
		{multiple: multiple{r.Sub(r.mul(c.Alpha, c.Alpha, first), own), p.Z}, own: q.Z},
	}
	for i, pi := range q.Pi {
		terms = append(terms, term{multiple: multiple{selectors[i], p.Commitments[i]}, own: pi})
	}
	for j, h := range q.H {
		terms = append(terms, term{multiple: multiple{r.neg(r.mul(vanishing, r.pow(c.Zeta, j*(r.n+2)))), p.H[j]}, own: h})
	}
	return terms
}

// open proves the claimed values. Those at ζ are folded with the powers of a challenge v.
//
//	[(Σ vⁱ·pᵢ) / (X - ζ)],   [z / (X - ωζ)]
func (r *round) open(in Evaluated) Result {
	r.placePolynomials(&in.Quotient)
	r.place(wires, r.n+excess, &in.Linearised)
	proof, zeta := in.Proof, r.challenges(in.Proof).Zeta
	terms := append([]term{{multiple: multiple{point: in.Commitment}, own: in.Linearised}}, r.opened(in.Quotient)...)
	var commitments []curve.Point
	for _, t := range terms {
		commitments = append(commitments, t.point)
	}
	v, err := r.foldingChallenge(zeta, commitments, proof)
	r.fail(err)
	for i := range terms {
		terms[i].factor = r.pow(v, i)
	}
	atZeta, shifted := r.vector(parts[0], r.n+excess), r.vector(parts[1], r.n+excess)
	r.compute("fold and divide", func(a algebra) {
		a.combine(atZeta, terms)
		a.Divide(atZeta, atZeta, zeta)
		a.Divide(shifted, in.Z, a.mul(zeta, a.Domain.Root))
	})
	proof.Openings = [2]curve.Point{r.commit(powers, atZeta), r.commit(powers, shifted)}
	return Result{Proof: proof}
}

// verify checks each proof, so that a wrong one never leaves.
func verify(ctx context.Context, item stage.Item, in Result) (Result, error) {
	j, err := stage.InputOf[Job](item)
	if err != nil {
		return Result{}, err
	}
	if err := j.Verify(in.Proof); err != nil {
		return Result{}, err
	}
	trace.SpanFromContext(ctx).SetAttributes(schema.Verified.Bool(true))
	return Result{in.Proof, true}, nil
}
