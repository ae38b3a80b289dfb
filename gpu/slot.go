package gpu

import (
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

// Slot is an item's hold on the GPU mutex, for one call of a stage. On a card it
// has streams and a scratch area. Its methods return when the device is done.
//
// They take vectors wherever those are. One that is only on the host, or whose host
// copy a stage has replaced, is uploaded first.
type Slot struct {
	*Workspace
	base *device.Slot
}

// SlotOf returns the slot of an item that has a [Workspace], in a stage that needs
// one token of [stage.GPU].
func SlotOf(item stage.Item) (*Slot, error) {
	w, err := WorkspaceOf(item)
	if err != nil {
		return nil, err
	}
	base, err := device.SlotOf(item)
	if err != nil {
		return nil, err
	}
	return &Slot{w, base}, nil
}

// Scratch returns memory that the stage may use until it returns or yields its
// lease. Each of the slot's other methods overwrites it. The CPU has none.
func (s *Slot) Scratch() Buffer { return s.base.Scratch() }

// Run lets enqueue put work on the slot's stream, and waits for it. The work
// appears in the trace under that name, with the card's own times.
func (s *Slot) Run(ctx context.Context, name string, enqueue func(*cuda.Stream)) error {
	return s.base.Run(ctx, name, enqueue)
}

// HMSM returns the sum of the H points times h. On a card, the slot is yielded
// between batches to more urgent work.
func (s *Slot) HMSM(ctx context.Context, h Vector) (groth16.Point, error) {
	h, err := s.placeQuotient(ctx, h)
	if err != nil {
		return groth16.Point{}, err
	}
	sums, err := s.shortcuts().sumEach(ctx, s.base.MSM, device.Terms{Scalars: h}, []Query{H})
	return sums[H], err
}

// placeQuotient checks a quotient's length, and brings it to the device.
func (s *Slot) placeQuotient(ctx context.Context, h Vector) (Vector, error) {
	if want := s.quotientLen(); h.Len != want {
		return Vector{}, fmt.Errorf("the quotient has %d scalars, and the key %d H points", h.Len, want)
	}
	h, err := s.base.Place(ctx, aVector, h)
	if err != nil {
		return Vector{}, fmt.Errorf("the quotient: %w", blameInput(err))
	}
	return h, nil
}

func (w *Workspace) quotientLen() int {
	if w.shortcuts().Prepared {
		return w.key.options.Prepared.H.Len()
	}
	return w.key.key.H.Len()
}

// placeWitness checks a witness's length, and brings it to the device.
func (s *Slot) placeWitness(ctx context.Context, witness Vector) (Vector, error) {
	if err := s.key.checkWitness(witness); err != nil {
		return Vector{}, err
	}
	witness, err := s.base.Place(ctx, witnessVector, witness)
	if err != nil {
		return Vector{}, fmt.Errorf("the witness: %w", blameInput(err))
	}
	return witness, nil
}

func (k *Key) checkWitness(witness Vector) error {
	want := k.key.Variables
	if k.options.Packed {
		want = k.key.Packing.PackedLen()
	}
	switch witness.Len {
	case want:
		return nil
	case 0:
		return errors.New("there is no witness: nothing has been uploaded")
	default:
		return &groth16.InputError{Err: fmt.Errorf("the witness has %d values, and the key has %d variables", witness.Len, want)}
	}
}

// msm is a slot's MSM, or the host's.
type msm func(context.Context, device.Terms, ...string) ([]groth16.Point, error)

// sumEach runs the MSMs of some queries.
func (s Shortcuts) sumEach(ctx context.Context, run msm, terms device.Terms, queries []Query) (Sums, error) {
	points, err := run(ctx, terms, s.sets(queries)...)
	if err != nil {
		return nil, blameInput(err)
	}
	return sumsOf(queries, points), nil
}
