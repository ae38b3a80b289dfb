package gpu

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/curve"
	"github.com/provegraph/provegraph/internal/gpu/arena"
	"github.com/provegraph/provegraph/internal/gpu/card"
	"github.com/provegraph/provegraph/internal/gpu/hostmem"
	"github.com/provegraph/provegraph/stage"
)

// Vector is a list of plain scalars that is on the host, on the item's card,
// or on both. It lasts as long as the item's [Workspace].
type Vector struct {
	Len int
	// Host is nil if the scalars are only on the card.
	Host []groth16.Scalar
	// Device is where kernels read them, or null on the CPU. For a witness that
	// does not fit on the card it points into pinned host memory.
	Device cuda.Ptr
}

// Buffer is memory on a card.
type Buffer struct {
	Ptr  cuda.Ptr
	Size int64
}

// Workspace is an item's VRAM grant: a device, the key on it, and the buffers
// of one partition.
type Workspace struct {
	key      *Key
	device   *Device
	resident *resident
	returned func(int64)
	buffers  [bufferCount]arena.Extent // guarded by the backend's lock

	// Set by Upload.
	witness   Vector
	evaluated bool           // whether a and b were given
	vectors   [3]*HostVector // a, b and c on the CPU

	consumed atomic.Bool // whether a and b have become the quotient
}

// WorkspaceOf returns the item's workspace. The item has one from the first
// stage that needs [Key.VRAMBytes] until its VRAM lease is released.
func WorkspaceOf(item stage.Item) (*Workspace, error) {
	grant, ok := stage.GrantOf[workspaceGrant](item, stage.VRAM)
	if !ok {
		return nil, errors.New("the item holds no VRAM")
	}
	return grant.Workspace, nil
}

// Key returns the item's key.
func (w *Workspace) Key() *Key { return w.key }

// Device returns the device that the item was given.
func (w *Workspace) Device() *Device { return w.device }

// Extra returns what stages needed of VRAM beyond [Key.VRAMBytes].
func (w *Workspace) Extra() Buffer { return w.buffer(extraBuffer) }

func (w *Workspace) buffer(i int) Buffer {
	w.key.backend.mu.Lock()
	defer w.key.backend.mu.Unlock()
	if w.buffers[i].Size == 0 {
		return Buffer{}
	}
	return Buffer{w.device.base.Add(w.buffers[i].Offset), w.buffers[i].Size}
}

// giveBack returns buffers before the item ends.
func (w *Workspace) giveBack(indices ...int) {
	w.key.backend.mu.Lock()
	defer w.key.backend.mu.Unlock()
	var size int64
	for _, i := range indices {
		size += w.buffers[i].Size
		w.device.arena.Give(w.buffers[i])
		w.buffers[i] = arena.Extent{}
	}
	w.returned(size)
}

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
// The item must have taken [Key.HostBytes] of host memory.
func (w *Workspace) Upload(ctx context.Context, item stage.Item, u Upload) (_ Vector, err error) {
	if err := u.check(w.key.key); err != nil {
		return Vector{}, err
	}
	w.witness, w.evaluated = Vector{Len: len(u.Witness.Values), Host: u.Witness.Values}, u.A != nil
	if w.device.card == nil {
		err = w.uploadToCPU(item, u)
	} else {
		err = w.uploadToCard(ctx, item, u)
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
			hostmem.Copy(curve.Bytes(w.vectors[i].Values), curve.Bytes(given.Values))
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
		data, err := v.bytes()
		if err != nil {
			return err
		}
		if err := d.copier.Upload(ctx, transfer, to.Ptr, data, u.Direct); err != nil {
			return err
		}
		if given := int64(len(data)); i != witnessBuffer && given < to.Size {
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
	address, pinned := d.card.Context.Pinned(curve.Bytes(u.Witness.Values))
	if !pinned || address%16 != 0 {
		return errors.New("the witness does not fit on the card, and its host memory is not pinned and aligned to 16 bytes")
	}
	w.witness.Device = address
	return nil
}

func holdsMutex(item stage.Item) bool { return item.Lease(stage.GPU).Amount() > 0 }

// Read returns a vector's scalars: v.Host, or else a copy from the card.
func (w *Workspace) Read(ctx context.Context, item stage.Item, v Vector) ([]groth16.Scalar, error) {
	if v.Host != nil || v.Len == 0 {
		return v.Host, nil
	}
	if w.device.card == nil {
		return nil, ErrNeedsCard
	}
	values := make([]groth16.Scalar, v.Len)
	return values, w.device.copier.Download(ctx, card.Transfer{Content: card.Result, MutexHeld: holdsMutex(item)}, curve.Bytes(values), v.Device)
}

// ResidentPoints is the part of a query that is on the card.
type ResidentPoints struct {
	// Ptr is null if there is none.
	Ptr cuda.Ptr
	// Count points, the query's first, lie Stride bytes apart.
	Count, Stride int
}

// HPoints returns the H points that are on the item's card, after an upload.
// [Key.Points] has all of them.
func (w *Workspace) HPoints() ResidentPoints {
	if w.resident.image == nil {
		return ResidentPoints{}
	}
	h := w.resident.image.queries[H]
	return ResidentPoints{h.Resident, h.Cut, h.Copies * w.key.layout.pointSize(H)}
}
