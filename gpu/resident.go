package gpu

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sourcegraph/conc/pool"

	"github.com/provegraph/provegraph/internal/gpu/arena"
	"github.com/provegraph/provegraph/internal/gpu/card"
)

// resident is a key's place on one device.
type resident struct {
	key    *Key
	extent arena.Extent

	// Guarded by the backend's lock.
	users    int
	lastUsed int64

	loading chan struct{} // a lock that can be waited for with a context
	image   *image        // nil until loaded
}

// placement is a way to fit a key and some buffers on a device.
type placement struct {
	arena    *arena.Arena // as it would be afterwards
	evicted  []*resident
	resident *resident
	buffers  [bufferCount]arena.Extent
}

// fit finds room for a key and buffers, and leaves headroom free. It would
// evict the fewest idle keys, least recently used first; the key itself is the
// last resort, for when its place splits the free space. It changes nothing.
func (d *Device) fit(k *Key, buffers [bufferCount]int64, headroom int64) (placement, bool) {
	idle := slices.DeleteFunc(slices.Collect(maps.Values(d.residents)), func(r *resident) bool { return r.users > 0 || r.key == k })
	slices.SortFunc(idle, func(x, y *resident) int { return cmp.Compare(x.lastUsed, y.lastUsed) })
	own := d.residents[k]
	if own != nil && own.users == 0 {
		idle = append(idle, own)
	}
	for n := range len(idle) + 1 {
		p, ok := placement{arena: d.arena.Clone(), evicted: idle[:n], resident: own}, true
		for _, r := range p.evicted {
			p.arena.Give(r.extent)
		}
		if own == nil || slices.Contains(p.evicted, own) {
			p.resident = &resident{key: k, loading: make(chan struct{}, 1)}
			p.resident.extent, ok = p.arena.TakeHigh(k.stats.Resident)
		}
		for i := 0; ok && i < bufferCount; i++ {
			p.buffers[i], ok = p.arena.Take(buffers[i])
		}
		if ok && p.arena.Available() >= headroom {
			return p, true
		}
	}
	return placement{}, false
}

// commit carries a placement out, and takes a reference to its key.
func (b *Backend) commit(d *Device, p placement) {
	for _, r := range p.evicted {
		delete(d.residents, r.key)
	}
	b.clock++
	d.arena, d.residents[p.resident.key] = p.arena, p.resident
	p.resident.users++
	p.resident.lastUsed = b.clock
}

func (b *Backend) unreference(r *resident) {
	r.users--
	b.released.Broadcast()
}

func (d *Device) evict(r *resident) {
	d.arena.Give(r.extent)
	delete(d.residents, r.key)
}

// loadOnCards lays the key out, fills its streamed part, and loads the rest.
func (k *Key) loadOnCards(ctx context.Context, progress Progress) (err error) {
	b := k.backend
	room, scratch := b.devices[0].room, b.devices[0].scratch
	for _, d := range b.devices {
		room, scratch = min(room, d.room), min(scratch, d.scratch)
	}
	if k.layout, err = newLayout(k.key, room-b.options.UrgentReserve, scratch, b.options.OneShot == nil); err != nil {
		return err
	}
	l := k.layout
	k.stats = KeyStats{Resident: l.keyBytes, Workspace: l.partitionBytes()}
	var resident int64
	for q, query := range l.queries {
		size := int64(l.pointSize(Query(q)))
		resident += int64(query.Points(query.From, query.Cut)) * size
		k.stats.Precomputed += int64(query.Points(query.From, query.Cut)) * size * int64(query.Copies-1)
		k.stats.Streamed += int64(query.Points(query.Cut, query.To)) * size
	}

	var mu sync.Mutex
	var done, total int64
	report := func(bytes int64) {
		mu.Lock()
		defer mu.Unlock()
		if done += bytes; progress != nil {
			progress(done, total)
		}
	}
	placed := k.reserveEverywhere()
	defer func() {
		b.mu.Lock()
		for _, r := range placed {
			b.unreference(r)
		}
		b.mu.Unlock()
		b.vram.Wake()
	}()
	total = k.stats.Streamed + int64(len(placed))*resident

	if err := k.loadStreamed(ctx, report); err != nil {
		return err
	}
	loads := pool.New().WithErrors()
	for d, r := range placed {
		loads.Go(func() error { return r.load(ctx, d, report) })
	}
	return loads.Wait()
}

// reserveEverywhere references the key on each card that has room for it now.
func (k *Key) reserveEverywhere() map[*Device]*resident {
	b := k.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	placed := map[*Device]*resident{}
	for _, d := range b.devices {
		if p, ok := d.fit(k, [bufferCount]int64{}, b.options.UrgentReserve); ok && !k.closed {
			b.commit(d, p)
			placed[d] = p.resident
		}
	}
	return placed
}

// loadStreamed puts the points that are not resident in pinned host memory.
func (k *Key) loadStreamed(ctx context.Context, report func(bytes int64)) (err error) {
	l, d := k.layout, k.backend.devices[0]
	if k.stats.Streamed == 0 {
		return nil
	}
	if l.streamed, err = k.backend.Pin(k.stats.Streamed); err != nil {
		return fmt.Errorf("%s of the key does not fit on the card: %w", bytesText(k.stats.Streamed), err)
	}
	kernels, err := d.card.Kernels(k.key.Curve)
	if err != nil {
		return err
	}
	rest := l.streamed.Bytes()
	for q := range queryCount {
		query, size := &l.queries[q], l.pointSize(q)
		count := query.Points(query.Cut, query.To)
		query.Host, rest = rest[:count*size], rest[count*size:]
		if err := d.copier.Load(ctx, kernels, card.Load{
			Group: q.Group(), Source: l.sources[q], First: query.Points(query.From, query.Cut), Count: count,
			Host: query.Host, Progress: func(points int) { report(int64(points * size)) },
		}); err != nil {
			return err
		}
	}
	return nil
}

// load fills the key's place, unless another user has.
func (r *resident) load(ctx context.Context, d *Device, report func(bytes int64)) (err error) {
	select {
	case r.loading <- struct{}{}:
		defer func() { <-r.loading }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if r.image != nil {
		return nil
	}
	l := r.key.layout
	im := l.place(card.Region{Ptr: d.base.Add(r.extent.Offset)}.Carve())
	if im.transforms.Kernels, err = d.card.Kernels(l.key.Curve); err != nil {
		return err
	}
	for _, t := range im.tables {
		if err := d.copier.Upload(ctx, card.Transfer{Content: card.Key}, t.to, t.data, false); err != nil {
			return err
		}
	}
	for q := range queryCount {
		query, pinned := &im.queries[q], false
		if query.HostPtr, pinned = d.card.Context.Pinned(query.Host); len(query.Host) > 0 && !pinned {
			return fmt.Errorf("%s cannot address the key's pinned points", d.Name())
		}
		if err := d.copier.Load(ctx, im.transforms.Kernels, card.Load{
			Group: q.Group(), Source: l.sources[q], Count: query.Points(query.From, query.Cut),
			Device: query.Resident, Copies: query.Copies, Progress: func(points int) { report(int64(points * l.pointSize(q))) },
		}); err != nil {
			return err
		}
	}
	r.image = im
	return nil
}
