package gpu

import (
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gpu/card"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/stage"
)

// Upload is what goes to a workspace.
type Upload struct {
	// Witness has a plain value for every variable.
	Witness *HostVector
	// A and B are the two sides of every constraint, in Montgomery form, and
	// may stop short of the domain. They are nil if the key's matrices give them.
	A, B *HostVector
	// Direct leaves pageable memory to the driver, instead of copying it
	// through the pinned ring. That is several times slower.
	Direct bool
}

// Upload copies a partition in, and the key if the card does not hold it. It
// returns the witness, whose host vector must last as long as the workspace.
// The item must have taken [Key.HostBytes] of host memory. If the vectors do not
// suit the key, the error is a [*groth16.InputError].
func (w *Workspace) Upload(ctx context.Context, item stage.Item, u Upload) (Vector, error) {
	if err := u.check(w.key.key); err != nil {
		return Vector{}, &groth16.InputError{Err: err}
	}
	w.witness, w.evaluated = Vector{Len: len(u.Witness.Values), Host: u.Witness.Values}, u.A != nil

	var err error
	if w.device.card == nil {
		err = w.uploadToCPU(item, u)
	} else {
		err = w.uploadToCard(ctx, item, u)
	}
	if err != nil {
		w.witness = Vector{}
	}
	return w.witness, err
}

func (u Upload) check(key *groth16.ProvingKey) error {
	switch {
	case u.Witness == nil:
		return errors.New("there is no witness")
	case len(u.Witness.Values) != key.Variables:
		return fmt.Errorf("the witness has %d values, and the key has %d variables", len(u.Witness.Values), key.Variables)
	case (u.A == nil) != (u.B == nil):
		return errors.New("only one of a and b is given")
	case u.A == nil && key.MatrixA == nil:
		return errors.New("the key has no matrices, so a and b must be given")
	case u.A != nil && (len(u.A.Values) != len(u.B.Values) || len(u.A.Values) > key.Domain.Size()):
		return fmt.Errorf("a and b have %d and %d rows, and the key's domain has %d", len(u.A.Values), len(u.B.Values), key.Domain.Size())
	}
	return nil
}

func (w *Workspace) uploadToCPU(item stage.Item, u Upload) (err error) {
	for i, given := range []*HostVector{u.A, u.B, nil} {
		if w.vectors[i], err = w.key.backend.NewVector(item, w.key.key.Domain.Size()); err != nil {
			return err
		}
		if given != nil {
			hostmem.Copy(arith.Bytes(w.vectors[i].Values), arith.Bytes(given.Values))
			clear(w.vectors[i].Values[len(given.Values):])
		}
	}
	return nil
}

func (w *Workspace) uploadToCard(ctx context.Context, item stage.Item, u Upload) error {
	d := w.device
	if err := w.resident.load(ctx, d, func(int64) {}); err != nil {
		return fmt.Errorf("loading the key: %w", err)
	}
	transfer := card.Transfer{Content: card.Witness, MutexHeld: holdsMutex(item)}
	for i, v := range []*HostVector{witnessBuffer: u.Witness, aBuffer: u.A, bBuffer: u.B} {
		to := w.buffer(i)
		if v == nil || to.Ptr == 0 {
			continue
		}
		pieces, err := v.pieces()
		if err != nil {
			return err
		}
		var given int64
		for _, piece := range pieces {
			if err := d.copier.Upload(ctx, transfer, to.Ptr.Add(given), piece, u.Direct); err != nil {
				return err
			}
			given += int64(len(piece))
		}
		if i != witnessBuffer && given < to.Size {
			if err := d.copier.Zero(ctx, to.Ptr.Add(given), to.Size-given); err != nil {
				return err
			}
		}
	}
	if w.witness.Device = w.buffer(witnessBuffer).Ptr; w.witness.Device != 0 {
		return nil
	}

	// The witness does not fit, so kernels read it where it is.
	if err := u.Witness.Pin(true); err != nil {
		return err
	}
	pieces, err := u.Witness.pieces()
	if err != nil {
		return err
	}
	address, pinned := d.card.Context.Pinned(pieces[0])
	switch {
	case len(pieces) > 1 || !pinned:
		return errors.New("the witness does not fit on the card, and cannot be pinned whole: it may overlap another proof's memory")
	case address%16 != 0:
		return errors.New("the witness does not fit on the card, and its host memory is not aligned to 16 bytes")
	}
	w.witness.Device = address
	return nil
}
