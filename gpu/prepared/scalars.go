package prepared

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/trace/noop"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

const workVector = "scalars"

// scalars transforms vectors of scalars on a backend's device.
type scalars struct {
	domain   groth16.Domain
	resident *device.Resident
	graph    *graph.Graph[scalarJob, []groth16.Scalar]
}

type scalarJob struct {
	resident *device.Resident
	values   []groth16.Scalar
	compute  func(*device.Ops, device.Vector)
}

func (j scalarJob) Resident() *device.Resident { return j.resident }

func (c *circuit) startScalars(ctx context.Context, backend *device.Backend) (_ *scalars, err error) {
	s := &scalars{domain: c.key.Domain}
	spec := device.Spec{Curve: c.key.Curve, Domains: []groth16.Domain{s.domain}, Vectors: []device.VectorSpec{{Name: workVector, Len: s.domain.Size()}}}
	if s.resident, err = backend.Load(ctx, spec, nil); err != nil {
		return nil, err
	}
	in := graph.Input[scalarJob]()
	plan, err := graph.Wire(in, graph.Then(in, "transform", stage.Func(runScalarJob,
		stage.Fixed(stage.HostMemory, s.resident.HostBytes()), stage.Fixed(stage.VRAM, s.resident.VRAMBytes()), stage.Fixed(stage.GPU, 1))))
	if err == nil {
		s.graph, err = plan.Start(graph.Options{Pools: backend.Pools(), TracerProvider: noop.NewTracerProvider()})
	}
	if err != nil {
		return nil, errors.Join(err, s.resident.Close())
	}
	return s, nil
}

func runScalarJob(ctx context.Context, item stage.Item, j scalarJob) ([]groth16.Scalar, error) {
	slot, err := device.SlotOf(item)
	if err != nil {
		return nil, err
	}
	v, err := slot.Upload(ctx, workVector, slot.Borrow(j.values), device.UploadOptions{})
	if err == nil {
		err = slot.Compute(ctx, "transforms", func(ops *device.Ops) { j.compute(ops, v) })
	}
	// The result replaces the input a piece at a time, so that it takes no more memory.
	const piece = 1 << 20
	for lo := 0; lo < len(j.values) && err == nil; lo += piece {
		var values []groth16.Scalar
		values, err = slot.Read(ctx, v.Slice(lo, min(lo+piece, v.Len)))
		copy(j.values[lo:], values)
	}
	return j.values, err
}

func (s *scalars) close() error {
	s.graph.Close()
	return s.resident.Close()
}

// apply replaces values by what compute makes of them.
func (s *scalars) apply(ctx context.Context, values []groth16.Scalar, compute func(*device.Ops, device.Vector)) error {
	_, err := s.graph.Submit(ctx, scalarJob{s.resident, values, compute})
	return err
}

// derive replaces values by D times them.
func (s *scalars) derive(ctx context.Context, values []groth16.Scalar) error {
	return s.apply(ctx, values, func(ops *device.Ops, v device.Vector) {
		ops.InverseNTT(s.domain, v, v, device.Inverse{Scale: device.Derivative})
		ops.NTT(s.domain, v)
	})
}
