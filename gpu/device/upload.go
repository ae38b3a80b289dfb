package device

import (
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
)

// UploadOptions change how [Workspace.Upload] copies.
type UploadOptions struct {
	// Direct leaves pageable memory to the driver, instead of copying it through
	// the pinned ring. That is several times slower.
	Direct bool
}

// Upload fills one of the spec's vectors from host memory, on a copy stream, while
// other items compute. It first loads the Resident if the card does not hold it.
//
// A working vector is padded with zeros, and src may be freed afterwards. A
// read-only vector has src's length, and src must last as long as the workspace. So
// it must for a vector that is kept packed, whose own memory has no room for src.
func (w *Workspace) Upload(ctx context.Context, name string, src *HostVector, options UploadOptions) (Vector, error) {
	if err := w.Load(ctx); err != nil {
		return Vector{}, err
	}
	w.grant.mu.Lock()
	defer w.grant.mu.Unlock()
	i, err := w.lasting(name)
	if err != nil {
		return Vector{}, err
	}
	w.grant.vectors[i].last, err = w.upload(ctx, i, src, options)
	return w.grant.vectors[i].last, err
}

// Uploaded returns what [Workspace.Upload] or [Workspace.UploadPacked] last did for a vector, or an empty one.
func (w *Workspace) Uploaded(name string) Vector {
	w.grant.mu.Lock()
	defer w.grant.mu.Unlock()
	if i, err := w.index(name); err == nil {
		return w.grant.vectors[i].last
	}
	return Vector{}
}

func (w *Workspace) upload(ctx context.Context, i int, src *HostVector, options UploadOptions) (Vector, error) {
	spec := w.spec().Vectors[i]
	switch {
	case src == nil:
		return Vector{}, fmt.Errorf("there is nothing to upload to the vector %q", spec.Name)
	case len(src.Values) > spec.Len:
		return Vector{}, fmt.Errorf("%d scalars do not fit in the vector %q, which has %d", len(src.Values), spec.Name, spec.Len)
	case spec.Packed:
		return w.placeBeside(ctx, src)
	case spec.Use == ReadOnly && len(src.Values) == 0:
		return Vector{}, nil
	case spec.Use == ReadOnly && w.grant.layout.buffers[i] == 0:
		w.grant.vectors[i].upload, w.grant.vectors[i].filled = src.Values, true
		v, err := w.engine().lend(src)
		return w.note(v), err
	}

	dst, err := w.vector(i)
	if err != nil {
		return Vector{}, err
	}
	if spec.Use == ReadOnly {
		return w.mirror(ctx, dst.Device, src, options)
	}
	return dst, w.engine().write(ctx, dst, src, w.transfer(options.Direct))
}

// mirror copies src to an address on the card, and returns a vector with both copies.
func (w *Workspace) mirror(ctx context.Context, to cuda.Ptr, src *HostVector, options UploadOptions) (Vector, error) {
	dst := Vector{Len: len(src.Values), Device: to}
	if err := w.engine().write(ctx, dst, src, w.transfer(options.Direct)); err != nil {
		return Vector{}, err
	}
	dst.Host = src.Values
	return w.note(dst), nil
}

// Place returns v in a form that a [Slot] can compute on. Stages call it on their
// input, so that they honour whatever the stage before them has made or changed.
//
// A vector that the device already holds is returned as it is, so on the CPU an
// operation in place changes v's own memory. If only the host copy is current, that
// is uploaded to the named vector. A read-only vector that is already filled is not
// overwritten, because another branch may be reading it. v then goes to spare VRAM,
// or failing that is page-locked and read where it lies.
func (w *Workspace) Place(ctx context.Context, name string, v Vector) (Vector, error) {
	v, err := v.checked()
	if err != nil || v.Len == 0 {
		return v, err
	}
	w.grant.mu.Lock()
	defer w.grant.mu.Unlock()
	switch {
	case v.Packed(), w.engine().holds(v) && !w.swapped(v):
		return v, nil
	case v.Host == nil:
		return Vector{}, ErrNeedsCard
	}
	i, err := w.lasting(name)
	if err != nil {
		return Vector{}, err
	}
	if w.spec().Vectors[i].Use == ReadOnly && w.grant.vectors[i].filled {
		return w.placeBeside(ctx, w.Borrow(v.Host))
	}
	placed, err := w.upload(ctx, i, w.Borrow(v.Host), UploadOptions{})
	if err != nil {
		return Vector{}, err
	}
	return placed.Slice(0, v.Len), nil
}

// placeBeside brings src to the card without touching any other values.
func (w *Workspace) placeBeside(ctx context.Context, src *HostVector) (Vector, error) {
	for _, place := range w.grant.places {
		if place.Len == len(src.Values) && sameMemory(place.Host, src.Values) {
			// The same memory has been placed before, but may have changed since.
			return place, w.engine().write(ctx, place, src, w.transfer(false))
		}
	}
	if dst, ok := w.spare(len(src.Values)); ok {
		return w.mirror(ctx, dst.Device, src, UploadOptions{})
	}
	v, err := w.engine().lend(src)
	return w.note(v), err
}

// Borrow is [Backend.Borrow] for the workspace's item.
func (w *Workspace) Borrow(values []curve.Scalar) *HostVector {
	return w.grant.resident.backend.Borrow(w.item, values)
}

// Write copies values into a vector of the same length that the device holds, such
// as a slice of what [Workspace.Vector] returns.
func (w *Workspace) Write(ctx context.Context, dst Vector, values []curve.Scalar) error {
	dst, err := w.held(dst)
	switch {
	case err != nil:
		return err
	case len(values) != dst.Len:
		return fmt.Errorf("cannot write %d scalars to a vector of %d", len(values), dst.Len)
	}
	src := w.Borrow(values)
	defer src.Free()
	return w.engine().write(ctx, dst, src, w.transfer(false))
}

// Read returns a vector's scalars: v.Host, or else a copy from the card.
func (w *Workspace) Read(ctx context.Context, v Vector) ([]curve.Scalar, error) {
	v, err := v.checked()
	if err != nil || v.Host != nil || v.Len == 0 {
		return v.Host, err
	}
	values := make([]curve.Scalar, v.Len)
	if v.Packed() {
		return values, w.unpackInto(ctx, values, v.packed)
	}
	return values, w.engine().read(ctx, values, v, w.transfer(false))
}

// held returns v if the device can compute on it.
func (w *Workspace) held(v Vector) (Vector, error) {
	v, err := v.checked()
	switch {
	case err != nil || v.Len == 0 || w.engine().holds(v):
		return v, err
	case v.Packed():
		return v, errors.New("a vector is packed: expand it first")
	}
	return v, fmt.Errorf("a vector is not on %s: place it there first", w.Device().Name())
}
