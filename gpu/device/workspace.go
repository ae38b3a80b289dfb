package device

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/internal/arith"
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
	extents  []arena.Extent // as layout.buffers, and then any spare ones; guarded by the backend's lock

	loaded atomic.Pointer[image] // the replica's image, once this item has waited for it

	mu      sync.Mutex
	vectors []vectorState
	// places lists the memory that the item's vectors have on a card, each with the host
	// memory that holds the same values, if any does. It tells when a stage has swapped a Host.
	places []Vector
}

type vectorState struct {
	host *HostVector // its memory, if the arena has none for it
	// upload is what a read-only vector was last filled from, until a stage asks for its memory.
	upload []curve.Scalar
	filled bool         // a stage may be relying on its contents
	last   Vector       // what its last upload returned
	split  *atomic.Bool // true while its room holds that split
	freed  bool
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
		return nil, fmt.Errorf("loading the points and tables: %w", err)
	}
	w.grant.loaded.Store(&im)
	return im, nil
}

// Vector returns the memory of one of the spec's vectors, for a stage to fill or
// change. It holds what was uploaded, or else whatever its last user left.
//
// On the CPU the item must have taken [Resident.HostBytes] of host memory. A
// read-only vector takes its [VectorBytes] on top of that. It does so on a card
// too, in both host and pinned memory, if [Stats.PinnedVectors] is not zero.
func (w *Workspace) Vector(name string) (Vector, error) {
	w.grant.mu.Lock()
	defer w.grant.mu.Unlock()
	i, err := w.lasting(name)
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

// lasting is index for a vector that is not temporary.
func (w *Workspace) lasting(name string) (int, error) {
	i, err := w.index(name)
	if err == nil && w.spec().Vectors[i].Use == Temporary {
		err = fmt.Errorf("the vector %q is temporary, so it is only for the operations of Slot.Compute", name)
	}
	return i, err
}

func (w *Workspace) vector(i int) (_ Vector, err error) {
	spec, state := w.spec().Vectors[i], &w.grant.vectors[i]
	state.filled = true
	if at := w.buffer(i).Ptr; spec.Packed {
		return Vector{Len: spec.Len, packed: packedPart{at: at, vector: i}}, nil
	} else if at != 0 {
		return w.note(Vector{Len: spec.Len, Device: at}), nil
	}
	if state.host == nil {
		if state.host, err = w.grant.resident.backend.NewVector(w.item, spec.Len); err != nil {
			return Vector{}, err
		}
	}
	// An upload was read where it lay, and that memory is not the item's to change.
	copy(state.host.Values, state.upload)
	state.upload = nil
	v, err := w.engine().lend(state.host)
	return w.note(v), err
}

// note records which host memory, if any, has the same values as v's memory on the card.
func (w *Workspace) note(v Vector) Vector {
	if g := w.grant; v.Device != 0 {
		g.places = append(slices.DeleteFunc(g.places, func(place Vector) bool { return place.Device == v.Device }), v)
	}
	return v
}

// swapped reports whether v lies in the item's memory on the card, and has a Host
// that is not known to hold the same values.
func (w *Workspace) swapped(v Vector) bool {
	for _, place := range w.grant.places {
		if offset := int((v.Device - place.Device) / arith.ScalarSize); v.Host != nil && v.Device >= place.Device && offset < place.Len {
			return place.Host == nil || !sameMemory(v.Host, place.Host[offset:])
		}
	}
	return false
}

// spare takes memory for n scalars beyond the item's tokens, if the arena has that to spare.
func (w *Workspace) spare(n int) (Vector, bool) {
	g, b, size := w.grant, w.grant.resident.backend, VectorSpec{Len: n}.bytes()
	b.mu.Lock()
	defer b.mu.Unlock()
	if g.device.arena.Available()-size < b.urgentVRAM() {
		return Vector{}, false
	}
	extent, ok := g.device.arena.Take(size)
	if ok {
		g.extents = append(g.extents, extent)
	}
	return Vector{Len: n, Device: w.engine().address(extent).Ptr}, ok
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
		freed := w.buffer(i).Ptr
		g.places = slices.DeleteFunc(g.places, func(place Vector) bool { return place.Device == freed })

		b.mu.Lock()
		g.device.arena.Give(g.extents[i])
		g.returned(g.extents[i].Size)
		g.extents[i] = arena.Extent{}
		b.mu.Unlock()
	}
	return nil
}
