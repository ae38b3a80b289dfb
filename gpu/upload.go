package gpu

import (
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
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
	// Packed says that Witness is in the form of the key's Packing. It may then be freed
	// after the upload, which needs the tokens of [Workspace.Prepare].
	Packed bool
	// Bits is what [Key.Announce] has returned for the witness, or nil.
	Bits *Bits
}

// Upload copies a partition in, and the key if the card does not hold it. It
// returns the witness, whose host vector must last as long as the workspace.
// The item must have taken [Key.HostBytes] of host memory. If the vectors do not
// suit the key, the error is a [*groth16.InputError].
func (w *Workspace) Upload(ctx context.Context, item stage.Item, u Upload) (Vector, error) {
	if err := u.check(w.key.key); err != nil {
		return Vector{}, &groth16.InputError{Err: err}
	}
	if w.asked.Packed && (!u.Packed || u.A != nil) {
		return Vector{}, &groth16.InputError{Err: errors.New("the key was loaded for packed witnesses, without a and b")}
	}
	view, err := device.WorkspaceOf(item)
	if err != nil {
		return Vector{}, err
	}
	var v Vectors
	options := device.UploadOptions{Direct: u.Direct}
	if u.Packed {
		v.Witness, err = view.UploadPacked(ctx, witnessVector, u.Witness, options)
	} else {
		v.Witness, err = view.Upload(ctx, witnessVector, u.Witness, options)
	}
	if err == nil && u.A != nil {
		if v.A, err = view.Upload(ctx, aVector, u.A, options); err == nil {
			v.B, err = view.Upload(ctx, bVector, u.B, options)
		}
	}
	if err != nil {
		return Vector{}, blameInput(err)
	}
	if w.plainly.Store(u.A != nil); w.asked.Packed {
		w.packed.Store(&packedWitness{publicOf(w.key.key, u.Witness.Values), u.Bits})
	}
	w.uploaded.Store(&v)
	return v.Witness, nil
}

func (u Upload) check(key *groth16.ProvingKey) error {
	switch {
	case u.Witness == nil:
		return errors.New("there is no witness")
	case !u.Packed && len(u.Witness.Values) != key.Variables:
		return fmt.Errorf("the witness has %d values, and the key has %d variables", len(u.Witness.Values), key.Variables)
	case (u.A == nil) != (u.B == nil):
		return errors.New("only one of a and b is given")
	case u.A == nil && !key.HasMatrices():
		return errors.New("the key has no matrices, so a and b must be given")
	case u.A != nil && (len(u.A.Values) != len(u.B.Values) || len(u.A.Values) > key.Domain.Size()):
		return fmt.Errorf("a and b have %d and %d rows, and the key's domain has %d", len(u.A.Values), len(u.B.Values), key.Domain.Size())
	}
	return nil
}

// Uploaded returns what [Workspace.Upload] has copied in. After [Workspace.Prepare]
// it has only the witness.
func (w *Workspace) Uploaded() Vectors {
	if v := w.uploaded.Load(); v != nil {
		return *v
	}
	return Vectors{}
}

// Prepare is for a stage that computes a partition's values on the device, in place
// of an upload. It loads the key if the card does not hold it, and returns the
// memory of the witness, a and b, which holds an earlier proof's values. The stage
// must write every element of the vectors that it passes on, and a and b are as
// long as the domain. stages.PrepareNeeds gives the tokens that this takes.
func (w *Workspace) Prepare(ctx context.Context, item stage.Item) (Vectors, error) {
	view, err := device.WorkspaceOf(item)
	if err != nil {
		return Vectors{}, err
	}
	if err := view.Load(ctx); err != nil {
		return Vectors{}, blameInput(err)
	}
	var v Vectors
	var errs [3]error
	v.Witness, errs[0] = view.Vector(witnessVector)
	v.A, errs[1] = view.Vector(aVector)
	v.B, errs[2] = view.Vector(bVector)
	if err := errors.Join(errs[:]...); err != nil {
		return Vectors{}, err
	}
	w.uploaded.Store(&Vectors{Witness: v.Witness})
	return v, nil
}
