package device

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/sourcegraph/conc/pool"

	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/graph"
)

// Progress hears how many bytes of the points are loaded, of how many. Its calls
// do not overlap.
type Progress func(done, total int64)

// Load lays the spec out for each device. It puts the data on every card that has
// room now, or else on one that can evict idle data. If points must be streamed,
// it waits for running jobs to return that much host memory.
//
// A card on which a job can never fit is left out. If that leaves none, the error
// wraps [graph.ErrNeverFits]. A card that would have to read an item's vectors from
// host memory is left out too, if another need not.
//
// The spec's sources must stay open until the result is closed, because a card
// that had to evict them reads them again. progress may be nil.
func (b *Backend) Load(ctx context.Context, spec Spec, progress Progress) (_ *Resident, err error) {
	if err := spec.validateWhole(); err != nil {
		return nil, err
	}
	r := &Resident{backend: b, spec: spec, layouts: map[*Device]*layout{}, hostPoints: make([]hostPoints, len(spec.Points))}
	r.enoughScratch = max(min(spec.ampleScratch(), card.AmpleScratch), spec.vectorBytes(Temporary))
	r.close = sync.OnceValue(r.free)
	r.describe = sync.OnceValues(func() (*description, error) { return describe(&r.spec) })
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(b.closing, func() { cancel(ErrClosed) })()

	r.loading.Add(1)
	loaded := false // stays so if a source or progress panics
	defer func() {
		r.loading.Done()
		if !loaded {
			err = errors.Join(err, r.Close())
		}
	}()
	b.mu.Lock()
	b.residents[r] = struct{}{}
	b.mu.Unlock()
	if err = cmp.Or(context.Cause(b.closing), context.Cause(ctx), b.Err()); err == nil {
		err = r.load(ctx, progress)
	}
	if err = cmp.Or(err, context.Cause(b.closing)); err != nil {
		return nil, err
	}
	loaded = true
	return r, nil
}

func (r *Resident) load(ctx context.Context, progress Progress) error {
	b := r.backend
	defer r.spec.forgetPages()
	if err := r.layOut(); err != nil {
		return err
	}
	// Host memory comes before VRAM, as for an item: its holders may be waiting
	// for the room that the data is about to take.
	if err := r.reserveStreamed(ctx); err != nil {
		return err
	}
	placed := r.reserve()
	defer func() {
		b.mu.Lock()
		for _, at := range placed {
			b.unreference(at)
		}
		b.mu.Unlock()
		b.vram.Wake()
	}()

	var mu sync.Mutex
	done, total := int64(0), r.stats.Streamed
	for _, at := range placed {
		total += at.layout.residentPoints()
	}
	report := func(bytes int64) {
		mu.Lock()
		defer mu.Unlock()
		done += bytes
		if progress != nil {
			progress(done, total)
		}
	}
	if err := r.fillStreamed(ctx, report); err != nil {
		return err
	}
	loads := pool.New().WithErrors()
	for _, at := range placed {
		loads.Go(func() error {
			_, err := at.load(ctx, report)
			return err
		})
	}
	return loads.Wait()
}

// layOut plans for each device by itself, so that a small or busy card does not
// hold the others back.
func (r *Resident) layOut() error {
	b := r.backend
	var refusal error
	// The roomiest card comes last, so that its refusal is the one reported.
	for _, d := range slices.SortedStableFunc(slices.Values(b.devices), func(x, y *Device) int { return cmp.Compare(x.room, y.room) }) {
		switch l, err := r.layOutOn(d); {
		case err == nil:
			r.layouts[d] = l
		case errors.Is(err, graph.ErrNeverFits):
			refusal = err
		default:
			return err
		}
	}
	if len(r.layouts) == 0 {
		return refusal
	}
	if err := r.lost(); err != nil {
		return err
	}
	r.dropLayouts(func(d *Device, _ *layout) bool { return d.lost() != nil })
	// Vectors in host memory are slow, and must be page-locked, which may be refused.
	r.dropLayouts(func(_ *Device, l *layout) bool { return l.pinnedBytes > 0 })
	r.summarize()
	return nil
}

// layOutOn leaves room for kept data if it can.
func (r *Resident) layOutOn(d *Device) (*layout, error) {
	b := r.backend
	b.mu.Lock()
	data, items := d.keptBytes()
	b.mu.Unlock()
	room := d.room - b.urgentVRAM()
	l, err := d.engine.layOut(r, room-data-items, b.roomWithCopies(d, room))
	if data > 0 && errors.Is(err, graph.ErrNeverFits) {
		return d.engine.layOut(r, room, 0)
	}
	return l, err
}

// dropLayouts leaves out the devices that unwanted picks, unless that is all of them.
func (r *Resident) dropLayouts(unwanted func(*Device, *layout) bool) {
	kept := maps.Clone(r.layouts)
	maps.DeleteFunc(kept, unwanted)
	if len(kept) > 0 {
		r.layouts = kept
	}
}

// summarize sets the stats from the layouts.
func (r *Resident) summarize() {
	r.stats = Stats{}
	for _, l := range r.layouts {
		s := l.stats()
		r.stats.Resident, r.stats.Precomputed = max(r.stats.Resident, s.Resident), max(r.stats.Precomputed, s.Precomputed)
		r.stats.Derived = max(r.stats.Derived, s.Derived)
		r.stats.Workspace, r.stats.PinnedVectors = max(r.stats.Workspace, s.Workspace), max(r.stats.PinnedVectors, s.PinnedVectors)
	}
	for set := range r.spec.Points {
		r.stats.Streamed += r.streamedBytes(set)
	}
}

// roomWithCopies returns how large shifted copies may make new points on a device.
// They may take a third of the room, or half of the free space if that is less,
// because they gain far less than an eviction costs.
func (b *Backend) roomWithCopies(d *Device, room int64) int64 {
	if b.options.OneShot != nil {
		return 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	left := room
	for _, at := range d.replicas {
		left -= at.extent.Size
	}
	return min(room/3, left/2)
}

// reserve references the data on each device that has room for it now. Failing
// that, it evicts idle data from one.
func (r *Resident) reserve() (placed []*replica) {
	b := r.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, mayEvict := range []bool{false, true} {
		for _, d := range b.devices {
			if mayEvict && len(placed) > 0 {
				break
			}
			if p, ok := d.fit(r, nil, b.urgentVRAM()); ok && (mayEvict || len(p.evicted) == 0) {
				b.commit(d, p)
				placed = append(placed, p.replica)
			}
		}
	}
	return placed
}
