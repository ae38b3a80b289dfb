package device

import (
	"cmp"
	"context"
	"errors"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/stage"
)

// Slot is an item's hold on the GPU mutex, for one call of a stage. On a card it
// has streams and a scratch area. Its methods return when the device is done, and
// must be called one at a time.
type Slot struct {
	*Workspace
	turn turn
}

// SlotOf returns the slot of an item that has a [Workspace], in a stage that needs
// one token of [stage.GPU].
func SlotOf(item stage.Item) (*Slot, error) {
	w, err := WorkspaceOf(item)
	if err != nil {
		return nil, err
	}
	t := turn{item.Lease(stage.GPU)}
	if _, err := t.slot(); err != nil {
		return nil, err
	}
	return &Slot{w, t}, nil
}

// turn is a lease of the mutex. Its slot may change when it is yielded.
type turn struct{ stage.Lease }

var errNoMutex = errors.New("the stage does not hold the GPU mutex")

func (t turn) slot() (int, error) {
	grant, held := t.Grant().(slotGrant)
	if !held {
		return 0, errNoMutex
	}
	return grant.slot, nil
}

// ready returns the loaded data, and the number of the slot.
func (s *Slot) ready(ctx context.Context) (image, int, error) {
	slot, err := s.turn.slot()
	if err != nil {
		return nil, 0, err
	}
	im, err := s.image(ctx)
	return im, slot, err
}

// onCard returns the loaded data, for work that only a card can do.
func (s *Slot) onCard(ctx context.Context) (*cardImage, error) {
	loaded, _, err := s.ready(ctx)
	if im, ok := loaded.(*cardImage); ok || err != nil {
		return im, err
	}
	return nil, ErrNeedsCard
}

// Scratch returns memory that the stage may use until it returns or yields its
// lease. MSMs and temporary vectors overwrite it. The CPU has none.
func (s *Slot) Scratch() Buffer {
	slot, err := s.turn.slot()
	if err != nil {
		return Buffer{}
	}
	return s.engine().scratch(slot)
}

// Vector is [Workspace.Vector], and also finds the temporary vectors.
func (s *Slot) Vector(name string) (Vector, error) {
	s.grant.mu.Lock()
	defer s.grant.mu.Unlock()
	i, errIndex := s.index(name)
	slot, errSlot := s.turn.slot()
	if err := cmp.Or(errIndex, errSlot); err != nil {
		return Vector{}, err
	}
	if offset, inScratch := s.grant.layout.inScratch[i]; inScratch {
		return Vector{Len: s.spec().Vectors[i].Len, Device: s.engine().scratch(slot).Ptr.Add(offset)}, nil
	}
	return s.vector(i)
}

// Run lets enqueue put work on the slot's stream, and waits for it. The work
// appears in the trace under that name. On the CPU the error is [ErrNeedsCard].
func (s *Slot) Run(ctx context.Context, name string, enqueue func(*cuda.Stream)) error {
	slot, err := s.turn.slot()
	if err != nil {
		return err
	}
	return s.engine().run(ctx, slot, name, enqueue)
}
