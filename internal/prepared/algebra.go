package prepared

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
)

const workVector = "scalars"

// vector holds scalars in Montgomery form.
type vector = []curve.Scalar

// algebra has the operations on vectors, whose transforms run on a device. After an error they give results of no meaning.
type algebra struct {
	*circuit
	ctx      context.Context
	resident *device.Resident
	err      error
}

// compute calls work, and returns the first error of its operations. They are not traced.
func (c *circuit) compute(ctx context.Context, backend *device.Backend, work func(*algebra)) error {
	domain := c.key.Domain
	resident, err := backend.Load(ctx, device.Spec{
		Curve: c.key.Curve, Domains: []curve.Domain{domain}, Vectors: []device.VectorSpec{{Name: workVector, Len: domain.Size()}},
	}, nil)
	if err != nil {
		return err
	}
	k := &algebra{circuit: c, ctx: trace.ContextWithSpanContext(ctx, trace.SpanContext{}), resident: resident}
	work(k)
	return errors.Join(k.err, resident.Close())
}

// apply replaces values by what compute makes of them.
func (k *algebra) apply(values vector, compute func(*device.Ops, device.Vector)) {
	k.err = cmp.Or(k.err, k.resident.Do(k.ctx, "transform", func(ctx context.Context, slot *device.Slot) error {
		v, err := slot.Upload(ctx, workVector, slot.Borrow(values), device.UploadOptions{})
		if err == nil {
			err = slot.Compute(ctx, "transforms", func(ops *device.Ops) { compute(ops, v) })
		}
		// The result replaces the input a piece at a time, so that it takes no more memory.
		const piece = 1 << 20
		for lo := 0; lo < len(values) && err == nil; lo += piece {
			var part vector
			part, err = slot.Read(ctx, v.Slice(lo, min(lo+piece, v.Len)))
			copy(values[lo:], part)
		}
		return err
	}))
}

// derive replaces p by D p, and returns it.
func (k *algebra) derive(p vector) vector {
	k.apply(p, func(ops *device.Ops, v device.Vector) {
		ops.InverseNTT(k.key.Domain, v, v, device.Inverse{Scale: device.Derivative})
		ops.NTT(k.key.Domain, v)
	})
	return p
}

func (k *algebra) scaled(p vector, factor curve.Scalar) vector {
	v := make(vector, len(p))
	k.fr.ScaleVector(v, p, factor)
	return v
}

func (k *algebra) times(p, q vector) vector {
	v := make(vector, len(p))
	k.fr.MulVector(v, p, q)
	return v
}
