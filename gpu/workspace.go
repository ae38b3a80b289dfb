package gpu

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

// Workspace is an item's VRAM grant: a device, the key on it, and the vectors
// of one partition.
type Workspace struct {
	key  *Key
	base *device.Workspace // some stage's view, for what does not depend on the stage

	asked    Shortcuts
	urgent   bool
	plainly  atomic.Bool // a and b were given, so the prepared points do not apply
	packed   atomic.Pointer[packedWitness]
	uploaded atomic.Pointer[Vectors] // nil before Upload or Prepare
	consumed atomic.Bool             // whether a and b have become the quotient
	sorted   atomic.Pointer[sorted]  // the split that the workspace holds
}

// Vectors are a partition's values, on the host or on the item's device.
type Vectors struct {
	// Witness has a plain value for every variable.
	Witness Vector
	// A and B are the two sides of every constraint, in Montgomery form. They are
	// empty if the key's matrices are to give them.
	A, B Vector
}

// WorkspaceOf returns the item's workspace. The item has one from the first
// stage that needs [Key.VRAMBytes] until its VRAM lease is released.
func WorkspaceOf(item stage.Item) (*Workspace, error) {
	base, err := device.WorkspaceOf(item)
	if err != nil {
		return nil, err
	}
	k, lease := keyOf(item), item.Lease(stage.VRAM)
	if k == nil || k.resident != base.Resident() {
		return nil, errors.New("the item's workspace is not that of a Groth16 key")
	}
	asked := shortcutsOf(item)
	if asked.Prepared && k.options.Prepared == nil || asked.Packed != k.options.Packed {
		return nil, errors.New("the key was loaded for a graph of other stages: load it again for this one")
	}
	grant := lease.Grant()
	k.mu.Lock()
	w, known := k.workspaces[grant]
	if !known {
		w = &Workspace{key: k, base: base, asked: asked, urgent: item.Priority() == stage.Urgent}
		k.workspaces[grant] = w
	}
	k.mu.Unlock()
	if !known {
		lease.OnRelease(func() {
			k.mu.Lock()
			defer k.mu.Unlock()
			delete(k.workspaces, grant)
		})
	}
	return w, nil
}

func (w *Workspace) shortcuts() Shortcuts {
	s := w.asked
	s.Prepared = s.Prepared && !w.plainly.Load()
	return s
}

// Key returns the item's key.
func (w *Workspace) Key() *Key { return w.key }

// Device returns the device that the item was given.
func (w *Workspace) Device() *Device { return w.base.Device() }

// Extra returns what stages needed of VRAM beyond [Key.VRAMBytes].
func (w *Workspace) Extra() Buffer { return w.base.Extra() }

// HPoints returns the H points that are on the item's card, after an upload.
// [Key.Points] has all of them.
func (w *Workspace) HPoints() ResidentPoints {
	points, _ := w.base.Points(H.String()) // every key has them
	return points
}

// Read returns a vector's scalars: v.Host, or else a copy from the card.
func (w *Workspace) Read(ctx context.Context, item stage.Item, v Vector) ([]groth16.Scalar, error) {
	if v.Host != nil || v.Len == 0 {
		return v.Host[:min(max(v.Len, 0), len(v.Host))], nil
	}
	view, err := device.WorkspaceOf(item)
	if err != nil {
		return nil, err
	}
	return view.Read(ctx, v)
}
