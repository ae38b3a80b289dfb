package plonk

import (
	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/logsource"
)

// DevelopmentKey makes a key for development only: this one process draws τ, and whoever knows that can forge proofs.
// The points are computed as they are read, on a card if they are loaded there. Closing the Backing wipes the secrets.
func DevelopmentKey(c *Circuit) (*ProvingKey, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	f, n := fieldOf(c.Curve), c.Domain.Size()
	s := &secrets{tau: f.Random()} // which is on the domain with negligible probability
	s.basis = arith.Lagrange(f, c.Domain.LogSize, c.Domain.Root, f.One(), s.tau, one)
	g2 := c.Curve.Generator(curve.G2).Mul(logsource.DevelopmentGamma)
	return &ProvingKey{
		Powers:   logsource.New(c.Curve, curve.G1, n+excess, func(dst []scalar, first int) { f.Powers(dst, f.FromMontgomery(f.Exp(s.tau, uint64(first))), s.tau) }),
		Lagrange: logsource.New(c.Curve, curve.G1, n, func(dst []scalar, first int) { copy(dst, s.basis[first:]) }),
		Fixed:    iter.Map(c.fixedTables(), func(t *device.Table) curve.Point { return c.Curve.Generator(curve.G1).Mul(s.evaluate(f, t)) }),
		G2:       [2]curve.Point{g2, g2.Mul(f.FromMontgomery(s.tau))},
		Backing:  s,
	}, nil
}

// secrets are τ in Montgomery form, and the plain Lagrange basis there.
type secrets struct {
	tau   scalar
	basis []scalar
}

func (s *secrets) Close() error {
	s.tau = scalar{}
	clear(s.basis)
	return nil
}

// evaluate returns a fixed polynomial's value at τ. It first adds up the basis under each of the table's values.
func (s *secrets) evaluate(f field, t *device.Table) scalar {
	weights, term, width := make([]scalar, len(t.Values)), new(scalar), uint32(max(len(t.Factors), 1))
	defer clear(weights)
	for i, index := range t.Indices {
		*term = s.basis[i]
		if t.Factors != nil {
			f.MulInto(term, term, &t.Factors[index%width])
		}
		if at := int(index / width); at < len(weights) {
			f.AddInto(&weights[at], &weights[at], term)
		}
	}
	return f.ToMontgomery(f.Dot(weights, t.Values))
}
