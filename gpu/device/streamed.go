package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/units"
)

// streamed is the one copy in host memory of the points that some card has no room
// for. A card keeps the start of each set, so this holds the longest end that any needs.
type streamed struct {
	memory *Pinned // nil if nothing is streamed
	sets   [][]byte
}

// streamedBytes returns the most that any card streams of a set.
func (r *Resident) streamedBytes(set int) (size int64) {
	for _, l := range r.layouts {
		size = max(size, l.streamedBytes(set))
	}
	return size
}

// reserveStreamed takes the host memory. While there can never be enough, it
// leaves out the card that streams the most, unless that is the last one.
func (r *Resident) reserveStreamed(ctx context.Context) (err error) {
	r.streamed.sets = make([][]byte, len(r.spec.Points))
	for r.stats.Streamed > 0 {
		if r.streamed.memory, err = r.backend.pin(ctx, r.stats.Streamed); err == nil {
			break
		}
		if !errors.Is(err, graph.ErrNeverFits) || len(r.layouts) == 1 {
			return fmt.Errorf("pinning the %s of points that do not fit on the card: %w", units.Bytes(r.stats.Streamed), err)
		}
		delete(r.layouts, slices.MaxFunc(slices.Collect(maps.Keys(r.layouts)), func(x, y *Device) int {
			return cmp.Or(cmp.Compare(r.layouts[x].stats().Streamed, r.layouts[y].stats().Streamed), cmp.Compare(x.index, y.index))
		}))
		r.summarize()
	}
	return nil
}

// fillStreamed reads or computes the points.
func (r *Resident) fillStreamed(ctx context.Context, report func(bytes int64)) error {
	if r.streamed.memory == nil {
		return nil
	}
	d, err := r.describe()
	if err != nil {
		return err
	}
	rest := r.streamed.memory.bytes
	for i, set := range r.spec.Points {
		size, end := d.pointSize(i), rest[:r.streamedBytes(i)]
		r.streamed.sets[i], rest = end, rest[len(end):]
		if err := r.backend.working().engine.readPoints(ctx, r.spec.Curve, set.Group, d.sources[i], end, d.sources[i].Len()-len(end)/size,
			func(points int) { report(int64(points * size)) }); err != nil {
			return err
		}
	}
	return nil
}
