package device

import (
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
	if _, held := stage.GrantOf[slotGrant](item, stage.GPU); !held {
		return nil, errors.New("the stage does not hold the GPU mutex")
	}
	return &Slot{w, turn{item.Lease(stage.GPU)}}, nil
}

// turn is a lease of the mutex. Its slot may change when it is yielded.
type turn struct{ stage.Lease }

func (t turn) slot() int { return t.Grant().(slotGrant).slot }

// Scratch returns memory that the stage may use until it returns or yields its
// lease. MSMs and temporary vectors overwrite it. The CPU has none.
func (s *Slot) Scratch() Buffer { return s.engine().scratch(s.turn.slot()) }

// Vector is [Workspace.Vector], and also finds the temporary vectors.
func (s *Slot) Vector(name string) (Vector, error) {
	i, err := lookUp("vector", s.spec().Vectors, name)
	if offset, temporary := s.grant.layout.inScratch[i]; err == nil && temporary {
		return Vector{Len: s.spec().Vectors[i].Len, Device: s.Scratch().Ptr.Add(offset)}, nil
	}
	return s.Workspace.Vector(name)
}

// Run lets enqueue put work on the slot's stream, and waits for it. The work
// appears in the trace under that name. On the CPU the error is [ErrNeedsCard].
func (s *Slot) Run(ctx context.Context, name string, enqueue func(*cuda.Stream)) error {
	return s.engine().run(ctx, s.turn.slot(), name, enqueue)
}

// ProductRate measures how many Montgomery products a second the card computes in
// the curve's base field, with a kernel that does nothing else. That bounds the
// speed of every MSM. It takes a few milliseconds, and checks its result.
func (s *Slot) ProductRate(ctx context.Context) (float64, error) {
	im, err := s.image(ctx)
	if err != nil {
		return 0, err
	}
	return im.productRate(ctx, s.turn.slot())
}
