package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/stage"
)

// Upload is what goes to a workspace.
type Upload struct {
	// Witness has a plain value for every variable, and must last as long as the workspace.
	Witness *device.HostVector
	// Packed is used if Witness is nil. It is in the form of the key's Packing, and may be freed after the upload.
	Packed *device.HostVector
	// A and B are the two sides of every constraint, in Montgomery form, and
	// may stop short of the domain. They are nil if the key's matrices give them.
	A, B *device.HostVector
	// Direct leaves pageable memory to the driver, instead of copying it
	// through the pinned ring. That is several times slower.
	Direct bool
}

// Upload copies a partition in, and the key if the card does not hold it. It returns the witness.
// If the vectors do not suit the key, the error is a [*groth16.InputError].
func (w *Workspace) Upload(ctx context.Context, item stage.Item, u Upload) (witness device.Vector, _ error) {
	if err := u.check(w.key.key); err != nil {
		return witness, &groth16.InputError{Err: err}
	}
	view, err := device.WorkspaceOf(item)
	if err != nil {
		return witness, err
	}
	options := device.UploadOptions{Direct: u.Direct}
	if u.Witness != nil {
		witness, err = view.Upload(ctx, layout.Witness, u.Witness, options)
	} else {
		witness, err = view.UploadPacked(ctx, layout.Witness, u.Packed, options)
	}
	if err == nil && u.A != nil && layout.HasC(w.key.key, w.key.plan.Takes(PackedWitness)) {
		_, errA := view.Upload(ctx, layout.A, u.A, options)
		_, errB := view.Upload(ctx, layout.B, u.B, options)
		err = cmp.Or(errA, errB)
	}
	return witness, blame.Input(err)
}

func (u Upload) check(key *groth16.ProvingKey) error {
	switch {
	case u.Witness == nil && u.Packed == nil:
		return errors.New("there is no witness")
	case u.Witness != nil && len(u.Witness.Values) != key.Variables:
		return fmt.Errorf("the witness has %d values, and the key has %d variables", len(u.Witness.Values), key.Variables)
	case (u.A == nil) != (u.B == nil):
		return errors.New("only one of a and b is given")
	case u.A != nil:
		return layout.CheckSides(key, len(u.A.Values), len(u.B.Values))
	}
	return layout.CheckSides(key, 0, 0)
}

// Uploaded returns what [Workspace.Upload] has copied in.
func (w *Workspace) Uploaded() Vectors {
	return Vectors{w.base.Uploaded(layout.Witness), w.base.Uploaded(layout.A), w.base.Uploaded(layout.B)}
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
		return Vectors{}, blame.Input(err)
	}
	witness, errWitness := view.Vector(layout.Witness)
	a, errA := view.Vector(layout.A)
	b, errB := view.Vector(layout.B)
	if err := cmp.Or(errWitness, errA, errB); err != nil {
		return Vectors{}, err
	}
	return Vectors{witness, a.Slice(0, b.Len), b}, nil
}
