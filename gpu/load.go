package gpu

import (
	"context"
	"fmt"
	"sync"

	"github.com/sourcegraph/conc/pool"

	"github.com/provegraph/provegraph/internal/gpu/card"
)

// loadOnCards lays the key out, fills its streamed part, and loads the rest.
func (k *Key) loadOnCards(ctx context.Context, progress Progress) (err error) {
	b := k.backend
	defer forgetPages(k.key)
	room, scratch := b.devices[0].room, b.devices[0].scratch
	for _, d := range b.devices {
		room, scratch = min(room, d.room), min(scratch, d.scratch)
	}
	room -= b.options.UrgentReserve
	if k.layout, err = newLayout(k.key, room, scratch, b.roomWithCopies(room)); err != nil {
		return err
	}
	l := k.layout
	k.stats = KeyStats{Resident: l.keyBytes, Workspace: l.partitionBytes(), HostWitness: l.buffers[witnessBuffer] == 0}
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
	// Host memory comes before VRAM, as for an item: its holders may be waiting
	// for the room that the key is about to take.
	if k.stats.Streamed > 0 {
		if l.streamed, err = b.pin(ctx, k.stats.Streamed); err != nil {
			return fmt.Errorf("pinning the %s of the key that do not fit on the card: %w", bytesText(k.stats.Streamed), err)
		}
	}
	placed := k.reserve()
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

// roomWithCopies returns how large shifted copies may make a new key's points.
// They gain far less than an eviction costs, so they leave half of what the
// other keys have left.
func (b *Backend) roomWithCopies(room int64) int64 {
	if b.options.OneShot != nil {
		return 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	most := room / 3
	for _, d := range b.devices {
		left := room
		for _, r := range d.residents {
			left -= r.extent.Size
		}
		most = min(most, left/2)
	}
	return most
}

// reserve references the key on each card that has room for it now. Failing
// that, it evicts idle keys from one card.
func (k *Key) reserve() map[*Device]*resident {
	b := k.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	placed := map[*Device]*resident{}
	for _, mayEvict := range []bool{false, true} {
		for _, d := range b.devices {
			if mayEvict && len(placed) > 0 {
				break
			}
			if p, ok := d.fit(k, [bufferCount]int64{}, b.options.UrgentReserve); ok && (mayEvict || len(p.evicted) == 0) {
				b.commit(d, p)
				placed[d] = p.resident
			}
		}
	}
	return placed
}

// loadStreamed fills the pinned memory of the points that are not resident.
func (k *Key) loadStreamed(ctx context.Context, report func(bytes int64)) error {
	l, d := k.layout, k.backend.working()
	if l.streamed == nil {
		return nil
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
		if r.doubted.Swap(false) {
			if err = r.image.uploadTables(ctx, d); err != nil {
				r.doubted.Store(true)
			}
		}
		return err
	}
	l := r.key.layout
	defer forgetPages(l.key)
	im := l.place(card.Region{Ptr: d.base.Add(r.extent.Offset)}.Carve())
	if im.transforms.Kernels, err = d.card.Kernels(l.key.Curve); err != nil {
		return err
	}
	if err := im.uploadTables(ctx, d); err != nil {
		return err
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
	r.key.loads.Add(1)
	return nil
}

func (im *image) uploadTables(ctx context.Context, d *Device) error {
	for _, t := range im.tables {
		if err := d.copier.Upload(ctx, card.Transfer{Content: card.Key}, t.to, t.data, false); err != nil {
			return err
		}
	}
	return nil
}
