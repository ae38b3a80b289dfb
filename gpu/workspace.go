package gpu

import (
	"context"
	"errors"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/stage"
)

// Workspace is a [device.Workspace] that holds the vectors of a partition.
type Workspace struct {
	key  *Key
	item stage.Item
	base *device.Workspace
}

// Vectors are a partition's values, on the host or on the item's device.
type Vectors struct {
	// Witness has a plain value for every variable.
	Witness device.Vector
	// A and B are the two sides of every constraint, in Montgomery form. They are
	// empty if the key's matrices are to give them.
	A, B device.Vector
}

// WorkspaceOf returns the workspace of an item whose input has a method ProvingKey, as a partition
// does. The item has one from the first stage that needs VRAM until that lease is released.
func WorkspaceOf(item stage.Item) (*Workspace, error) {
	base, err := device.WorkspaceOf(item)
	if err != nil {
		return nil, err
	}
	input, ok := item.Input().(interface{ ProvingKey() *Key })
	if !ok {
		return nil, errors.New("the item's workspace is not that of a Groth16 key")
	}
	return &Workspace{input.ProvingKey(), item, base}, nil
}

// Key returns the item's key.
func (w *Workspace) Key() *Key { return w.key }

// Device returns the device that the item was given.
func (w *Workspace) Device() *device.Device { return w.base.Device() }

// Extra returns what stages needed of VRAM beyond the partition's vectors.
func (w *Workspace) Extra() device.Buffer { return w.base.Extra() }

// Read returns a vector's plain scalars: v.Host, or else a copy from the card, which expands a packed witness.
func (w *Workspace) Read(ctx context.Context, item stage.Item, v device.Vector) ([]curve.Scalar, error) {
	view, err := device.WorkspaceOf(item)
	if err != nil {
		return nil, err
	}
	return view.Read(ctx, v)
}
