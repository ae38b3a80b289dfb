package prepared

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/logsource"
)

// HasLogs reports whether [FromLogs] takes the key: a development key with a C matrix, whose
// H points are for the quotient's coefficients in their natural order.
func HasLogs(key *groth16.ProvingKey) bool {
	_, ofH := key.H.(logsource.Source)
	_, ofL := key.L.Points.(logsource.Source)
	return ofH && ofL && key.Form == groth16.Coefficients && (key.MatrixC != nil || key.TiledC != nil)
}

// FromLogs gives the same points as [Make], hundreds of times sooner, by working on their
// logarithms. It takes 200 bytes of host memory for each row, and keeps a third of that.
func FromLogs(ctx context.Context, backend *device.Backend, key *groth16.ProvingKey) (*Points, error) {
	c, err := newCircuit(key)
	if err != nil {
		return nil, err
	}
	if !HasLogs(key) {
		return nil, errors.New("the key does not know the logarithms of its points")
	}
	fr, n := c.fr, key.Domain.Size()
	g := make([]curve.Scalar, n)
	readLogs(g[:key.H.Len()], key.H)
	var weights [3][]curve.Scalar // of the rows of each matrix that is folded
	if err := c.compute(ctx, backend, func(k *algebra) {
		// Dᵀ is D between two negations of the indices.
		deriveTransposed := func(v vector) vector {
			slices.Reverse(v[1:])
			slices.Reverse(k.derive(v)[1:])
			return v
		}
		k.apply(g, func(ops *device.Ops, v device.Vector) {
			ops.InverseNTT(key.Domain, v, v, device.Inverse{})
			ops.Reverse(v)
			ops.Combine(v, device.SameForm, device.Term{Factor: fr.FromMontgomery(fr.Inverse(c.number(n))), X: v})
		})
		weights[sideC] = deriveTransposed(k.scaled(g, fr.Sub(curve.Scalar{}, fr.One())))
		for side, other := range c.crossed() {
			u := c.constants(other)
			weights[side] = deriveTransposed(k.times(u, g))
			fr.MulVector(u, k.derive(u), g)
			fr.AddVector(weights[side], weights[side], u)
		}
	}); err != nil {
		return nil, err
	}
	return &Points{Sources: Sources{H: logSource(key.Curve, g), L: logSource(key.Curve, c.foldLogs(weights)), whole: c.whole}}, nil
}

// foldLogs returns the logarithms of the prepared L.
func (c *circuit) foldLogs(weights [3][]curve.Scalar) []curve.Scalar {
	const piece = 1 << 14
	fr, l := c.fr, make([]curve.Scalar, c.key.Variables)
	var next atomic.Int64 // the first piece has the constant's long columns
	arith.Parallel(len(l), piece, func(int, int) {
		product := new(curve.Scalar)
		for lo := int(next.Add(piece)) - piece; lo < len(l); lo = int(next.Add(piece)) - piece {
			for side, rows := range weights {
				if rows != nil {
					c.folded(side, lo, min(lo+piece, len(l)), func(variable, row int, value uint32) {
						fr.MulInto(product, &c.sides[side].Values[value], &rows[row])
						fr.AddInto(&l[variable], &l[variable], product)
					})
				}
			}
		}
	})
	fr.FromMontgomeryVector(l, l) // a coefficient has one factor of R too many

	own, spread := make([]curve.Scalar, c.key.L.Points.Len()), weights[sideC][:0]
	readLogs(own, c.key.L.Points)
	spread = append(spread, make([]curve.Scalar, len(l))...)
	for variable := range spread {
		if covers(c.key.L, variable) {
			spread[variable], own = own[0], own[1:]
		}
	}
	fr.AddVector(l, l, spread)
	return l
}

func readLogs(dst []curve.Scalar, source curve.PointSource) {
	arith.Parallel(len(dst), 1<<12, func(lo, hi int) { source.(logsource.Source).ReadLogs(dst[lo:hi], lo) })
}

func logSource(c curve.Curve, logs []curve.Scalar) curve.PointSource {
	return logsource.New(c, curve.G1, len(logs), func(dst []curve.Scalar, first int) { copy(dst, logs[first:]) })
}
