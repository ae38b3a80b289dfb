package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/provegraph/provegraph/cli/internal/keypoints"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/internal/workload"
)

// ParamsReport is the result of [WritePoRepParams].
type ParamsReport struct {
	Device       string        `json:"device"`
	Path         string        `json:"path"`
	Shape        Shape         `json:"shape"`
	Bytes        int64         `json:"bytes"`
	Time         time.Duration `json:"time_ns"`
	PeakResident int64         `json:"peak_resident_bytes"`
}

// WriteText writes the report as a line.
func (r *ParamsReport) WriteText(w io.Writer) error {
	_, err := fmt.Fprintf(w, "Wrote %s: %s for %d constraints, in %.1f s on %s. Peak resident memory %s.\n",
		r.Path, units.Bytes(r.Bytes), r.Shape.Constraints, r.Time.Seconds(), r.Device, units.Bytes(r.PeakResident))
	return err
}

// WritePoRepParams writes a key of [PoRep]'s circuit at that scale as a bellman
// .params, for [PoRepThroughC]. A card computes the points, if there is one.
func WritePoRepParams(ctx context.Context, s Setting, scale float64, path string) (*ParamsReport, error) {
	circuit, err := workload.NewPoRep(cmp.Or(scale, 1))
	if err = cmp.Or(err, atomicfile.Check([]string{path})); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadOptions, err)
	}
	start, key, out := time.Now(), circuit.Key(), &watchedWriter{ctx: ctx, progress: s.Progress}
	out.total = accelerate(s.Backend, key)
	if err := atomicfile.Write(ctx, atomicfile.File{Path: path, Write: func(w io.Writer) error {
		out.w = w
		return bellman.WriteParams(out, key)
	}}); err != nil {
		return nil, err
	}
	return &ParamsReport{
		Device: s.Backend.String(), Path: path, Shape: Shape(circuit.Shape()),
		Bytes: out.written, Time: time.Since(start), PeakResident: peakResident(),
	}, nil
}

// accelerate has a card compute the key's points, and returns their size.
func accelerate(backend *gpu.Backend, key *groth16.ProvingKey) (bytes int64) {
	return keypoints.Wrap(key, func(g groth16.Group, source groth16.PointSource) groth16.PointSource {
		return backend.Accelerate(key.Curve, g, source)
	})
}

// watchedWriter reports its progress, and stops when interrupted.
type watchedWriter struct {
	w              io.Writer
	ctx            context.Context
	progress       gpu.Progress
	written, total int64
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	n, err := w.w.Write(data)
	if w.written += int64(n); w.progress != nil {
		w.progress(min(w.written, w.total), w.total)
	}
	return n, cmp.Or(err, context.Cause(w.ctx))
}
