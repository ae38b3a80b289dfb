package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// heapBytes lets the graph count the witness, a and b against its budget.
func heapBytes(p stages.Partition) int64 {
	return device.VectorBytes(p.Key.Groth16().Variables + 2*p.Source.Rows())
}

func synthesize(ctx context.Context, item stage.Item, p, _ stages.Partition) (a stages.Assignment, err error) {
	values, ready := p.Source.(stages.Values)
	if source, ok := p.Source.(stages.Synthesizer); ok {
		rows := source.Rows()
		values = stages.Values{
			Witness: make([]curve.Scalar, p.Key.Groth16().Variables), A: make([]curve.Scalar, rows), B: make([]curve.Scalar, rows),
		}
		err = source.Synthesize(ctx, p.Key.Groth16(), values)
	} else if !ready {
		return a, fmt.Errorf("a source of type %T gives no witness", p.Source)
	}
	backend := p.Key.Backend()
	a.Witness = backend.Borrow(item, values.Witness)
	if values.Rows() > 0 {
		a.A, a.B = backend.Borrow(item, values.A), backend.Borrow(item, values.B)
	}
	return a, err
}

func pin(_ context.Context, _ stage.Item, _ stages.Partition, a stages.Assignment) (stages.Assignment, error) {
	return a, nil
}

// fill writes the vectors where a kernel of your own could compute them. On a card
// the witness is then only there, and later stages read what they need of it.
func fill(ctx context.Context, item stage.Item, _ stages.Partition, a stages.Assignment) (out stages.Uploaded, err error) {
	workspace, err := gpu.WorkspaceOf(item)
	if err != nil {
		return out, err
	}
	v, err := workspace.Prepare(ctx, item)
	if err != nil {
		return out, err
	}
	memory, err := device.WorkspaceOf(item)
	if err != nil {
		return out, err
	}
	if err := memory.Write(ctx, v.Witness, a.Witness.Values); err != nil || a.A == nil {
		return stages.Uploaded{Witness: v.Witness}, err // the key's matrices give a and b
	}
	padded := func(side *device.HostVector) []curve.Scalar {
		values := make([]curve.Scalar, v.A.Len)
		copy(values, side.Values)
		return values
	}
	return stages.Uploaded(v), errors.Join(memory.Write(ctx, v.A, padded(a.A)), memory.Write(ctx, v.B, padded(a.B)))
}

// read returns a vector's scalars, wherever they are.
func read(ctx context.Context, item stage.Item, v device.Vector) ([]curve.Scalar, error) {
	workspace, err := gpu.WorkspaceOf(item)
	if err != nil {
		return nil, err
	}
	return workspace.Read(ctx, item, v)
}
