package gpu

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gpu/arena"
	"github.com/provegraph/provegraph/internal/gpu/card"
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
	return values, w.device.copier.Download(ctx, card.Transfer{Content: card.Result, MutexHeld: holdsMutex(item)}, arith.Bytes(values), v.Device)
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
