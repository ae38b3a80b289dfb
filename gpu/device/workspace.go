package device

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/stage"
)

// Workspace is a stage's view of its item's VRAM grant: a device, the [Resident]
// on it, and the item's vectors. The vectors outlive the stage, and each stage gets
// its own view of them. It is safe for concurrent use.
type Workspace struct {
	grant *grant
	item  stage.Item
}

// grant is what all the stages of an item share.
type grant struct {
	*replica
	returned func(int64)
	extents  []arena.Extent // as layout.buffers; guarded by the backend's lock

	loaded atomic.Pointer[image] // the replica's image, once this item has waited for it

	mu      sync.Mutex
	vectors []vectorState
	// mirrors has, for the address of each vector, the host memory that holds the
	// same values, or nil. It tells when a stage has swapped a Vector's Host.
	mirrors map[cuda.Ptr][]curve.Scalar
}

type vectorState struct {
	host  *HostVector // its memory, if the arena has none for it
	freed bool
}

// WorkspaceOf returns the item's workspace. The item has one from the first
// stage that needs [Resident.VRAMBytes] until its VRAM lease is released.
func WorkspaceOf(item stage.Item) (*Workspace, error) {
	g, ok := stage.GrantOf[*grant](item, stage.VRAM)
	if !ok {
		return nil, errors.New("the item holds no VRAM")
	}
	return &Workspace{g, item}, nil
}

// Resident returns the data that the item computes with.
func (w *Workspace) Resident() *Resident { return w.grant.resident }

// Device returns the device that the item was given.
func (w *Workspace) Device() *Device { return w.grant.device }

func (w *Workspace) engine() engine { return w.grant.device.engine }
func (w *Workspace) spec() *Spec    { return &w.grant.resident.spec }

func (w *Workspace) transfer(direct bool) transfer {
	return transfer{direct: direct, mutexHeld: w.item.Lease(stage.GPU).Amount() > 0}
}

// Extra returns what stages needed of VRAM beyond [Resident.VRAMBytes].
func (w *Workspace) Extra() Buffer { return w.buffer(w.grant.layout.extraBuffer()) }

func (w *Workspace) buffer(i int) Buffer {
	b := w.grant.resident.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	return w.engine().address(w.grant.extents[i])
}

// Load puts the Resident on the item's card, if the card does not hold it. Uploads
// and a [Slot] do so too, but a slot then holds the GPU mutex meanwhile.
func (w *Workspace) Load(ctx context.Context) error {
	_, err := w.image(ctx)
	return err
}

func (w *Workspace) image(ctx context.Context) (image, error) {
	if im := w.grant.loaded.Load(); im != nil {
		return *im, nil
	}
	im, err := w.grant.load(ctx, func(int64) {})
	if err != nil {
		return nil, fmt.Errorf("loading the key: %w", err)
	}
	w.grant.loaded.Store(&im)
	return im, nil
}

// ResidentPoints is the part of a point set that is on the card.
type ResidentPoints struct {
	// Ptr is null if there is none.
	Ptr cuda.Ptr
	// Count points, the set's first, lie Stride bytes apart.
	Count, Stride int
}

// Points returns the part of a set that is on the item's card, after [Workspace.Load]
// or an upload. A sparse set may lack its points at infinity. [Resident.Points] has
// all of them.
func (w *Workspace) Points(set string) (ResidentPoints, error) {
	i, err := lookUp("point set", w.spec().Points, set)
	if im := w.grant.loaded.Load(); err == nil && im != nil {
		return (*im).points(i), nil
	}
	return ResidentPoints{}, err
}

// Vector returns the memory of one of the spec's vectors, for a stage to fill. At
// first it holds whatever its last user left.
//
// On the CPU the item must have taken [Resident.HostBytes] of host memory. A
// read-only vector takes its [VectorBytes] on top of that. It does so on a card
// too, in both host and pinned memory, if [Stats.PinnedVectors] is not zero.
func (w *Workspace) Vector(name string) (Vector, error) {
	w.grant.mu.Lock()
	defer w.grant.mu.Unlock()
	i, err := w.index(name)
	if err != nil {
		return Vector{}, err
	}
	return w.vector(i)
}

// index finds a vector that has not been freed. Like vector, it needs the grant's lock.
func (w *Workspace) index(name string) (int, error) {
	i, err := lookUp("vector", w.spec().Vectors, name)
	if err == nil && w.grant.vectors[i].freed {
		err = fmt.Errorf("the vector %q has been freed", name)
	}
	return i, err
}

func (w *Workspace) vector(i int) (_ Vector, err error) {
	spec, state := w.spec().Vectors[i], &w.grant.vectors[i]
	if _, temporary := w.grant.layout.inScratch[i]; temporary {
		return Vector{}, fmt.Errorf("the vector %q is temporary, so only a slot has it", spec.Name)
	}
	if buffer := w.buffer(i); buffer.Ptr != 0 {
		return w.note(Vector{Len: spec.Len, Device: buffer.Ptr}), nil
	}
	if state.host == nil {
		if state.host, err = w.grant.resident.backend.NewVector(w.item, spec.Len); err != nil {
			return Vector{}, err
		}
	}
	v, err := w.engine().lend(state.host)
	return w.note(v), err
}

// note records which host memory, if any, has the same values as v's address.
func (w *Workspace) note(v Vector) Vector {
	if v.Device != 0 {
		w.grant.mirrors[v.Device] = v.Host
	}
	return v
}

// Free gives the memory of some vectors, and its tokens, back before the item ends.
func (w *Workspace) Free(names ...string) error {
	g, b := w.grant, w.grant.resident.backend
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range names {
		i, err := lookUp("vector", w.spec().Vectors, name)
		if err != nil {
			return err
		}
		g.vectors[i].host.Free()
		g.vectors[i] = vectorState{freed: true}

		b.mu.Lock()
		g.device.arena.Give(g.extents[i])
		g.returned(g.extents[i].Size)
		g.extents[i] = arena.Extent{}
		b.mu.Unlock()
	}
	return nil
}
