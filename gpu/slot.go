package gpu

import (
	"cmp"
	"context"
	"fmt"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/stage"
)

// Slot is a partition's hold on the GPU mutex, for one call of a stage.
type Slot struct {
	*Workspace
	*device.Slot
}

// SlotOf returns the slot of an item that has a [Workspace], in a stage that needs one token of [stage.GPU].
func SlotOf(item stage.Item) (*Slot, error) {
	slots, err := SlotsOf([]stage.Item{item})
	if err != nil {
		return nil, err
	}
	return slots[0], nil
}

// SlotsOf is [SlotOf] for the items of a batch, of which the first holds the mutex. Use one of them at a time.
func SlotsOf(items []stage.Item) ([]*Slot, error) {
	first, err := device.SlotOf(items[0])
	if err != nil {
		return nil, err
	}
	slots := make([]*Slot, len(items))
	for i, item := range items {
		w, errWorkspace := WorkspaceOf(item)
		lent, err := first.Lend(item)
		if err := cmp.Or(errWorkspace, err); err != nil {
			return nil, err
		}
		slots[i] = &Slot{w, lent}
	}
	return slots, nil
}

// PlaceWitness checks a witness's length, and uploads it if it is only on the host or
// if a stage has replaced its host copy. A packed one stays packed.
func (s *Slot) PlaceWitness(ctx context.Context, witness device.Vector) (device.Vector, error) {
	if err := layout.CheckWitness(s.key.key, witness); err != nil {
		return witness, err
	}
	witness, err := s.Place(ctx, layout.Witness, witness)
	if err != nil {
		return witness, fmt.Errorf("the witness: %w", err)
	}
	return witness, nil
}

// Evaluate multiplies the witness into the key's matrices. It returns the witness
// with a and b, which are in the workspace's own vectors.
func (s *Slot) Evaluate(ctx context.Context, witness device.Vector) (Vectors, error) {
	if err := layout.CheckSides(s.key.key, 0, 0); err != nil {
		return Vectors{}, &groth16.InputError{Err: err}
	}
	witness, errWitness := s.PlaceWitness(ctx, witness)
	a, errA := s.Vector(layout.A)
	b, errB := s.Vector(layout.B)
	if err := cmp.Or(errWitness, errA, errB); err != nil {
		return Vectors{}, err
	}
	a = a.Slice(0, b.Len)
	return Vectors{witness, a, b}, s.Compute(ctx, "evaluate a and b", func(ops *device.Ops) {
		ops.Product(a, layout.A, witness)
		ops.Product(b, layout.B, witness)
	})
}
