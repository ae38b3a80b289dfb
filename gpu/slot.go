package gpu

import (
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gpu/card"
	"github.com/provegraph/provegraph/stage"
)

// Slot is an item's hold on the GPU mutex, for one run of a stage. On a card it
// has streams and a scratch area. Its methods return when the device is done.
type Slot struct {
	*Workspace
	turn turn
}

// SlotOf returns the slot of an item whose stage needs one of [stage.GPU], and
// whose partition has been uploaded.
func SlotOf(item stage.Item) (*Slot, error) {
	w, err := WorkspaceOf(item)
	switch {
	case err != nil:
		return nil, err
	case !holdsMutex(item):
		return nil, errors.New("the stage does not hold the GPU mutex")
	case w.witness.Len == 0:
		return nil, errors.New("nothing has been uploaded")
	}
	return &Slot{w, turn{item.Lease(stage.GPU)}}, nil
}

// turn is a lease of the mutex as the MSMs see it.
type turn struct{ stage.Lease }

func (t turn) Lane() *card.Lane {
	grant, _ := t.Grant().(slotGrant)
	return grant.lane
}

// Scratch returns memory that the stage may use until it returns or yields its
// lease. Each of the slot's other methods overwrites it. The CPU has none.
func (s *Slot) Scratch() Buffer {
	if lane := s.turn.Lane(); lane != nil {
		return Buffer{lane.Scratch.Ptr, lane.Scratch.Size}
	}
	return Buffer{}
}

// Run lets enqueue put work on the slot's stream, and waits for it. The work
// appears in the trace under that name, with the card's own times.
func (s *Slot) Run(ctx context.Context, name string, enqueue func(*cuda.Stream)) error {
	lane := s.turn.Lane()
	if lane == nil {
		return ErrNeedsCard
	}
	return lane.Run(ctx, name, enqueue)
}

// Quotient returns the scalars for the H points, and gives the buffers of b and
// c back. It evaluates a and b first, unless they were uploaded.
func (s *Slot) Quotient(ctx context.Context) (Vector, error) {
	if s.consumed.Swap(true) {
		return Vector{}, errors.New("the quotient has already been computed")
	}
	key, lane := s.key.key, s.turn.Lane()
	if lane == nil {
		return s.quotientOnCPU(), nil
	}
	im := s.resident.image
	q := card.Quotient{Transforms: im.transforms, A: s.buffer(aBuffer).Ptr, B: s.buffer(bBuffer).Ptr, C: s.buffer(cBuffer).Ptr}
	if q.C == 0 {
		q.C = lane.Scratch.Ptr
	}
	if !s.evaluated {
		q.Matrices, q.Witness = im.matrices, s.witness.Device
	}
	if err := lane.Quotient(ctx, q); err != nil {
		return Vector{}, err
	}
	s.giveBack(bBuffer, cBuffer)
	return Vector{Len: key.H.Len(), Device: q.A}, nil
}

func (s *Slot) quotientOnCPU() Vector {
	key := s.key.key
	fr, a, b, c := arith.ID(key.Curve).Fr(), s.vectors[0], s.vectors[1], s.vectors[2]
	if !s.evaluated {
		fr.MatrixVector(a.Values, key.MatrixA.Offsets, key.MatrixA.Columns, key.MatrixA.Values, s.witness.Host)
		fr.MatrixVector(b.Values, key.MatrixB.Offsets, key.MatrixB.Columns, key.MatrixB.Values, s.witness.Host)
	}
	h := s.key.cpuDomain().Quotient(arith.Form(key.Form), a.Values, b.Values, c.Values)
	fr.FromMontgomeryVector(h, h)
	b.Free()
	c.Free()
	return Vector{Len: len(h), Host: h}
}

// HMSM returns the sum of the H points times h. On a card, h must be there, and
// the slot is yielded between batches to more urgent work.
func (s *Slot) HMSM(ctx context.Context, h Vector) (groth16.Point, error) {
	if want := s.key.key.H.Len(); h.Len != want {
		return groth16.Point{}, fmt.Errorf("the quotient has %d scalars, and the key %d H points", h.Len, want)
	}
	if s.device.card == nil {
		query, err := s.key.onCPU(H)
		if err != nil {
			return groth16.Point{}, err
		}
		return query.MSM(ctx, nil, h.Host)
	}
	if h.Device == 0 && h.Len > 0 {
		return groth16.Point{}, errors.New("the quotient is not on the card")
	}
	sums, err := s.onCard(ctx, card.Terms{Scalars: h.Device, Variables: h.Len}, []Query{H})
	return sums[H], err
}

func (s *Slot) onCard(ctx context.Context, terms card.Terms, queries []Query) (Sums, error) {
	im := s.resident.image
	placed := make([]*card.Query, len(queries))
	for i, q := range queries {
		placed[i] = &im.queries[q]
	}
	points, err := im.transforms.Kernels.MSM(ctx, s.turn, terms, placed...)
	if err != nil {
		return nil, err
	}
	sums := Sums{}
	for i, q := range queries {
		sums[q] = points[i]
	}
	return sums, nil
}
