package bench

import (
	"context"
	"errors"
	"time"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/workload"
)

// errWrong is the error for a result that fails its check.
var errWrong = errors.New("the card's result is wrong")

// The names in the specs of the kernel table.
const (
	pointsName  = "points"
	scalarsName = "scalars"
)

// rig is one card, set up as for a prover.
type rig struct {
	backend *device.Backend
	repeats int
}

// with loads a spec, and calls work with a slot and the time that the load took.
func (r *rig) with(ctx context.Context, spec device.Spec, work func(slot *device.Slot, loadTime time.Duration) error) error {
	start := time.Now()
	resident, err := r.backend.Load(ctx, spec, nil)
	if err != nil {
		return err
	}
	loadTime := time.Since(start)
	err = resident.Do(ctx, "benchmark", func(_ context.Context, slot *device.Slot) error { return work(slot, loadTime) })
	return errors.Join(err, resident.Close())
}

// inPieces calls work on consecutive ranges of n scalars, with room for each.
func inPieces(n int, work func(piece []curve.Scalar, first int) error) error {
	buffer := make([]curve.Scalar, min(n, 1<<22))
	for first := 0; first < n; first += len(buffer) {
		if err := work(buffer[:min(len(buffer), n-first)], first); err != nil {
			return err
		}
	}
	return nil
}

// fill sets the spec's vector to at(i), and returns it.
func fill(ctx context.Context, slot *device.Slot, at func(int) curve.Scalar) (device.Vector, error) {
	v, err := slot.Vector(scalarsName)
	if err != nil {
		return v, err
	}
	return v, inPieces(v.Len, func(piece []curve.Scalar, first int) error {
		workload.Fill(piece, first, at)
		return slot.Write(ctx, v.Slice(first, first+len(piece)), piece)
	})
}

// dot returns the sum of the Montgomery products of x and y. It overwrites x.
func dot(fr arith.Field, x, y []curve.Scalar) curve.Scalar {
	fr.MulVector(x, x, y)
	for len(x) > 1 {
		half := len(x) / 2
		fr.AddVector(x[:half], x[:half], x[len(x)-half:])
		x = x[:len(x)-half]
	}
	return x[0]
}
