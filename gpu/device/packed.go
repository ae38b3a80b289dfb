package device

import (
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/curve"
)

// UploadPacked is [Workspace.Upload] for a source in the form of the vector's
// [VectorSpec.Packing]. Only the packed form crosses the bus, and src may be freed
// afterwards. The item needs the tokens that [Workspace.Vector] does.
func (w *Workspace) UploadPacked(ctx context.Context, name string, src *HostVector, options UploadOptions) (Vector, error) {
	im, err := w.image(ctx)
	if err != nil {
		return Vector{}, err
	}
	w.grant.mu.Lock()
	defer w.grant.mu.Unlock()
	i, err := w.lasting(name)
	if err != nil {
		return Vector{}, err
	}
	packing := w.spec().Vectors[i].Packing
	switch {
	case packing == nil:
		return Vector{}, fmt.Errorf("the vector %q has no packed form", name)
	case src == nil || len(src.Values) != packing.PackedLen():
		return Vector{}, fmt.Errorf("the packed form of the vector %q needs %d scalars", name, packing.PackedLen())
	}
	pieces, err := src.pieces()
	if err != nil {
		return Vector{}, err
	}
	dst, err := w.vector(i)
	w.grant.vectors[i].last = dst
	switch {
	case err != nil:
		return Vector{}, err
	case dst.Packed():
		return dst, w.engine().write(ctx, Vector{Len: len(src.Values), Device: dst.packed.at}, src, w.transfer(options.Direct))
	case dst.Host != nil:
		packing.Unpack(dst.Host, src.Values)
		return dst, nil
	case len(pieces) > 1:
		return Vector{}, errors.New("a packed vector must be pinned as a whole or not at all")
	}
	return dst, im.unpack(ctx, dst, i, pieces[0], w.transfer(options.Direct))
}

// Expand returns v with its plain scalars where a kernel can read them. A packed vector is read into
// host memory, of which the stage must have taken [VectorBytes], and from there goes to spare VRAM or
// is page-locked. Any other vector is returned as it is.
func (w *Workspace) Expand(ctx context.Context, v Vector) (Vector, error) {
	if !v.Packed() {
		return v, nil
	}
	values, err := w.Read(ctx, v)
	if err != nil {
		return Vector{}, err
	}
	w.grant.mu.Lock()
	defer w.grant.mu.Unlock()
	return w.placeBeside(ctx, w.Borrow(values))
}

// unpackInto copies from the card only the part of the packed form that dst's elements lie in.
func (w *Workspace) unpackInto(ctx context.Context, dst []curve.Scalar, from packedPart) error {
	packing := w.spec().Vectors[from.vector].Packing
	stored := Vector{Len: packing.PackedLen(), Device: from.at}
	return packing.UnpackPart(dst, from.first, func(lo, hi int) ([]curve.Scalar, error) { return w.Read(ctx, stored.Slice(lo, hi)) })
}

// heldOrPacked is [Workspace.held] for an operation that also takes all of a packed vector.
func (w *Workspace) heldOrPacked(v Vector) (Vector, error) {
	if v.Packed() && v.Len == w.spec().Vectors[v.packed.vector].Len {
		return v, nil
	}
	return w.held(v)
}
