package bench

import (
	"context"
	"errors"
	"time"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gpu/card"
	"github.com/provegraph/provegraph/internal/gpu/plan"
	"github.com/provegraph/provegraph/internal/workload"
)

const logStream, scalarStream workload.Stream = 11, 12

type distribution struct {
	name string // empty for uniform
	at   func(i int) groth16.Scalar
}

func (c kernelCase) distributions() []distribution {
	uniform := scalarStream.Scalars(c.curve)
	all := []distribution{{"", uniform}}
	if c.skewed {
		all = append(all,
			distribution{", bytes", func(i int) groth16.Scalar { return groth16.Scalar{scalarStream.Word(i) >> 56} }},
			distribution{", 32-bit words", func(i int) groth16.Scalar { return groth16.Scalar{scalarStream.Word(i) >> 32} }},
			distribution{", one value", func(int) groth16.Scalar { return uniform(0) }})
	}
	return all
}

// msms times an MSM over plain points, and over the shifted copies that a
// resident key would have in a third of the card.
func (r *rig) msms(ctx context.Context, c kernelCase, ceiling float64) ([]KernelRow, error) {
	n, size := 1<<c.logSize, c.curve.PointSize(c.group)
	rows, err := r.msm(ctx, c, ceiling, 1, "")
	limit := min(int(r.room.Size/3)/(n*size), card.MaxVariables/n)
	if copies := plan.Copies(n, c.curve.ScalarBits(), limit); err == nil && copies > 1 {
		var more []KernelRow
		more, err = r.msm(ctx, c, ceiling, copies, ", precomputed")
		rows = append(rows, more...)
	}
	return rows, err
}

func (r *rig) msm(ctx context.Context, c kernelCase, ceiling float64, copies int, suffix string) ([]KernelRow, error) {
	n, size, carver := 1<<c.logSize, c.curve.PointSize(c.group), r.room.Carve()
	terms := card.Terms{Scalars: carver.Take(n, arith.ScalarSize), Variables: n}
	query := &card.Query{Name: "points", Group: c.group, Copies: copies, Cut: n, To: n, Resident: carver.Take(n*copies, size)}
	kernels, err := r.card.Kernels(c.curve)
	if err := errors.Join(err, r.fits(carver)); err != nil {
		return nil, err
	}
	windows, err := kernels.Windows(terms, query, r.lane.Scratch.Size)
	if err != nil {
		return nil, err
	}

	logs, start := logStream.Scalars(c.curve), time.Now()
	source := groth16.NewLogSource(c.curve, c.group, n, func(dst []groth16.Scalar, first int) { workload.Fill(dst, first, logs) })
	if err := r.copier.Load(ctx, kernels, card.Load{Group: c.group, Source: source, Count: n, Device: query.Resident, Copies: copies}); err != nil {
		return nil, err
	}
	row := KernelRow{
		Digits: windows.Digits(), Window: windows.Widest(), Copies: copies,
		KeyBytes: int64(n*copies) * int64(size), KeyTime: time.Since(start),
	}

	var rows []KernelRow
	for _, d := range c.distributions() {
		if err := r.upload(ctx, terms.Scalars, n, d.at); err != nil {
			return nil, err
		}
		want := c.curve.Generator(c.group).Mul(sumOfProducts(c.curve, n, logs, d.at))
		row.Time, err = measure(r.repeats, func() error {
			sums, err := kernels.MSM(ctx, r.lane.Keep(), terms, query)
			if err == nil && sums[0] != want {
				return errWrong
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if row.Name, row.Share = c.String()+suffix+d.name, 0; d.name == "" {
			row.Share = products(c.group, n, windows) / row.Time.Seconds() / ceiling
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// products counts an MSM as the textbook does: 10 for each digit and 28 for
// each bucket, and in G2 three for each of those.
func products(g groth16.Group, n int, w plan.Windows) float64 {
	count := 10*float64(n)*float64(w.Digits()) + 28*float64(w.Buckets())
	if g == groth16.G2 {
		return 3 * count
	}
	return count
}

// sumOfProducts returns the sum of x(i) y(i), all plain.
func sumOfProducts(c groth16.Curve, n int, x, y func(int) groth16.Scalar) (sum groth16.Scalar) {
	fr := arith.ID(c).Fr()
	var other []groth16.Scalar
	_ = inPieces(n, func(piece []groth16.Scalar, first int) error {
		other = append(other[:0], piece...)
		workload.Fill(piece, first, x)
		workload.Fill(other, first, y)
		sum = fr.Add(sum, dot(fr, piece, other))
		return nil
	})
	return fr.ToMontgomery(sum) // a Montgomery product divides by R
}
