package bench

import (
	"context"
	"time"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/logsource"
	"github.com/provegraph/provegraph/internal/workload"
)

const logStream, scalarStream workload.Stream = 11, 12

type distribution struct {
	name string // empty for uniform
	at   func(i int) curve.Scalar
}

func (c kernelCase) distributions() []distribution {
	uniform := scalarStream.Scalars(c.curve)
	all := []distribution{{"", uniform}}
	if c.skewed {
		all = append(all,
			distribution{", bytes", func(i int) curve.Scalar { return curve.Scalar{scalarStream.Word(i) >> 56} }},
			distribution{", 32-bit words", func(i int) curve.Scalar { return curve.Scalar{scalarStream.Word(i) >> 32} }},
			distribution{", one value", func(int) curve.Scalar { return uniform(0) }})
	}
	return all
}

// msmPlan is what [device.Slot.PlanMSM] returns.
type msmPlan struct{ digits, windowBits, buckets, copies int }

// msms times an MSM over plain points, and over the shifted copies that a
// resident key would have in a third of the card.
func (r *rig) msms(ctx context.Context, c kernelCase, ceiling float64) (rows []KernelRow, err error) {
	n, logs := 1<<c.logSize, logStream.Scalars(c.curve)
	source := logsource.New(c.curve, c.group, n, func(dst []curve.Scalar, first int) { workload.Fill(dst, first, logs) })
	for _, noCopies := range []bool{true, false} {
		spec := device.Spec{
			Curve: c.curve, NoCopies: noCopies,
			Points:  []device.PointSet{{Name: pointsName, Group: c.group, Source: source, Vector: scalarsName}},
			Vectors: []device.VectorSpec{{Name: scalarsName, Len: n}},
		}
		if err := r.with(ctx, spec, func(slot *device.Slot, loadTime time.Duration) (err error) {
			var plan msmPlan
			plan.digits, plan.windowBits, plan.buckets, plan.copies, err = slot.PlanMSM(ctx, pointsName)
			if err != nil || !noCopies && plan.copies == 1 {
				return err
			}
			more, err := r.msm(ctx, slot, c, plan, ceiling, loadTime)
			rows = append(rows, more...)
			return err
		}); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// msm returns a row for each of the case's distributions.
func (r *rig) msm(ctx context.Context, slot *device.Slot, c kernelCase, plan msmPlan, ceiling float64, loadTime time.Duration) ([]KernelRow, error) {
	n, name := 1<<c.logSize, c.String()
	if plan.copies > 1 {
		name += ", precomputed"
	}
	var rows []KernelRow
	for _, d := range c.distributions() {
		scalars, err := fill(ctx, slot, d.at)
		if err != nil {
			return nil, err
		}
		row := KernelRow{
			Name: name + d.name, Digits: plan.digits, Window: plan.windowBits, Copies: plan.copies,
			KeyBytes: int64(n*plan.copies) * int64(c.curve.PointSize(c.group)), KeyTime: loadTime,
		}
		want := c.curve.Generator(c.group).Mul(sumOfProducts(c.curve, n, logStream.Scalars(c.curve), d.at))
		row.Time, err = measure(ctx, r.repeats, func(ctx context.Context, _ int) error {
			sums, err := slot.MSM(ctx, device.Terms{Scalars: scalars}, pointsName)
			if err == nil && sums[0] != want {
				return errWrong
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if d.name == "" {
			row.Share = products(c.group, n, plan) / row.Time.Seconds() / ceiling
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// products counts an MSM as the textbook does: 10 for each digit and 28 for
// each bucket, and in G2 three for each of those.
func products(g curve.Group, n int, plan msmPlan) float64 {
	count := 10*float64(n)*float64(plan.digits) + 28*float64(plan.buckets)
	if g == curve.G2 {
		return 3 * count
	}
	return count
}

// sumOfProducts returns the sum of x(i) y(i), all plain.
func sumOfProducts(c curve.Curve, n int, x, y func(int) curve.Scalar) (sum curve.Scalar) {
	fr := arith.ID(c).Fr()
	var other []curve.Scalar
	_ = inPieces(n, func(piece []curve.Scalar, first int) error {
		other = append(other[:0], piece...)
		workload.Fill(piece, first, x)
		workload.Fill(other, first, y)
		sum = fr.Add(sum, dot(fr, piece, other))
		return nil
	})
	return fr.ToMontgomery(sum) // a Montgomery product divides by R
}
