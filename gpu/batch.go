package gpu

import (
	"cmp"
	"context"

	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

const (
	// A batch has enough scalars to fill the largest card, and takes a few tens of milliseconds.
	batchScalars = 1 << 21
	// Beyond minBatch proofs' worth of that, one proof keeps the card busy by itself.
	minBatch, maxBatch = 4, 64
)

// BatchSize returns the most proofs of such a key that are worth making together. It
// is 1 for a large key, and on the CPU. [Key.BatchSize] may be smaller.
func (b *Backend) BatchSize(key *groth16.ProvingKey) int {
	if size := max(key.Variables, key.Domain.Size()); b.OnCard() && IsSmall(size) {
		return min(batchScalars/size, maxBatch)
	}
	return 1
}

// IsSmall reports whether a card proves a key in batches, given the larger of its counts of rows and variables.
func IsSmall(size int) bool { return batchScalars/max(size, 1) >= minBatch }

// BatchSize returns the most items that a [Batch] of the key may have.
func (k *Key) BatchSize() int { return k.batchSize }

// A Batch has the slots of some items with one key, which a [stage.Gatherer] has been
// given together. Its methods take an argument for each, and share the kernel launches.
// A bad argument fails its own item, and a fault of the card fails them all.
type Batch []*Slot

// BatchOf is [SlotOf] for gathered items, of which the first holds the mutex.
func BatchOf(items []stage.Item) (Batch, error) {
	first, err := SlotOf(items[0])
	if err != nil {
		return nil, err
	}
	batch := Batch{first}
	for _, item := range items[1:] {
		w, errWorkspace := WorkspaceOf(item)
		base, err := first.base.Lend(item)
		if err := cmp.Or(errWorkspace, err); err != nil {
			return nil, err
		}
		batch = append(batch, &Slot{w, base})
	}
	return batch, nil
}

// members collects the items of a batch that take part in one computation.
type members[T any] struct {
	results []stage.Result[T] // of the whole batch
	indices []int
}

// admit records an item's error, or else adds the item and reports that.
func (m *members[T]) admit(i int, err error) bool {
	if m.results[i].Err = err; err == nil {
		m.indices = append(m.indices, i)
	}
	return err == nil
}

// settle gives the n-th member the result of value(n), unless the computation has failed.
func (m *members[T]) settle(err error, value func(n int) (T, error)) {
	for n, i := range m.indices {
		if m.results[i].Err = blameInput(err); err == nil {
			m.results[i].Value, m.results[i].Err = value(n)
		}
	}
}

// byShortcuts calls compute for each kind of item that the batch has. member says whether an item is of that kind.
func byShortcuts[T any](b Batch, compute func(m *members[T], kind Shortcuts, member func(i int) bool)) []stage.Result[T] {
	results, done := make([]stage.Result[T], len(b)), map[Shortcuts]bool{}
	for _, slot := range b {
		if kind := slot.shortcuts(); !done[kind] {
			done[kind] = true
			compute(&members[T]{results: results}, kind, func(i int) bool { return b[i].shortcuts() == kind })
		}
	}
	return results
}

// stacks reports whether items with those shortcuts find all their points on the card.
func (k *Key) stacks(s Shortcuts) bool {
	return s.Prepared == (k.options.Prepared != nil) && (s.NoB1 || !k.options.NoB1)
}

// Quotients is [Slot.QuotientFrom] for each item. Those whose a and b are not given share their launches.
func (b Batch) Quotients(ctx context.Context, in []Vectors) []stage.Result[Vector] {
	return byShortcuts(b, func(m *members[Vector], kind Shortcuts, member func(int) bool) {
		var witnesses, hs []Vector
		for i, v := range in {
			switch {
			case !member(i):
			case v.A.Len > 0 || v.B.Len > 0:
				m.results[i].Value, m.results[i].Err = b[i].QuotientFrom(ctx, v)
			default:
				if witness, h, err := b[i].beginFromWitness(ctx, v.Witness); m.admit(i, err) {
					witnesses, hs = append(witnesses, witness), append(hs, h)
				}
			}
		}
		if len(hs) == 0 {
			return
		}
		key, n := b[0].key.key, b[0].key.key.Domain.Size()
		half := func(at int) (halves []Vector) {
			for _, h := range hs {
				halves = append(halves, h.Slice(at, at+n))
			}
			return halves
		}
		err := b[0].base.ComputeAll(ctx, "transforms", len(hs), func(stacks *device.Stacks) {
			q := fromWitness{witness: stacks.Gather(witnesses), x: stacks.New(n), y: stacks.New(n), z: stacks.New(n)}
			if hs[0].Len > n {
				q.second = q.z
			}
			q.compute(&stacks.Ops, key, kind.Prepared)
			if stacks.Scatter(half(0), q.x); q.second.Len > 0 {
				stacks.Scatter(half(n), q.second)
			}
		})
		m.settle(err, func(n int) (Vector, error) { return b[m.indices[n]].endQuotient(hs[n]) })
	})
}

// HMSMs is [Slot.HMSM] for each item.
func (b Batch) HMSMs(ctx context.Context, quotients []Vector) []stage.Result[groth16.Point] {
	return byShortcuts(b, func(m *members[groth16.Point], kind Shortcuts, member func(int) bool) {
		var placed []Vector
		for i, h := range quotients {
			switch {
			case !member(i):
			case !b[i].key.stacks(kind):
				m.results[i].Value, m.results[i].Err = b[i].HMSM(ctx, h)
			default:
				if h, err := b[i].placeQuotient(ctx, h); m.admit(i, err) {
					placed = append(placed, h)
				}
			}
		}
		if placed != nil {
			sums, err := b[0].base.MSMAll(ctx, placed, kind.set(H))
			m.settle(err, func(n int) (groth16.Point, error) { return sums[n][0], nil })
		}
	})
}

// Splits is [Slot.SplitOf] for each item. Sorting a small witness would take more launches
// than it saves, so one that is on the host is only checked there, and its split is dense.
func (b Batch) Splits(ctx context.Context, witnesses []Vector) []stage.Result[*Split] {
	results := make([]stage.Result[*Split], len(b))
	placed := make([]Vector, len(b))
	for i, witness := range witnesses {
		r := &results[i]
		if placed[i], r.Err = b[i].placeWitness(ctx, witness); r.Err == nil && placed[i].Host == nil {
			r.Value, r.Err = b[i].SplitOf(ctx, placed[i])
		}
	}
	iter.ForEachIdx(results, func(i int, r *stage.Result[*Split]) {
		if r.Value == nil && r.Err == nil {
			r.Value, r.Err = b[i].denseSplit(placed[i])
		}
	})
	return results
}

// Tails is [Slot.Tail] for each item. Only the dense splits that this package has
// made share their launches.
func (b Batch) Tails(ctx context.Context, splits []*Split, queries []Query) []stage.Result[Sums] {
	return byShortcuts(b, func(m *members[Sums], kind Shortcuts, member func(int) bool) {
		var witnesses []Vector
		for i, split := range splits {
			switch {
			case !member(i):
			case checkTail(split, queries) != nil || !split.Dense || !split.sorted.hasChecked(split.Witness) || !b[i].key.stacks(kind):
				m.results[i].Value, m.results[i].Err = b[i].Tail(ctx, split, queries)
			default:
				if witness, err := b[i].placeWitness(ctx, split.Witness); m.admit(i, err) {
					witnesses = append(witnesses, witness)
				}
			}
		}
		if witnesses == nil {
			return
		}
		needed := kind.needed(queries)
		sums, err := b[0].base.MSMAll(ctx, witnesses, kind.sets(needed)...)
		m.settle(err, func(n int) (Sums, error) {
			i, tails := m.indices[n], sumsOf(needed, sums[n])
			if splits[i].sorted.lacksB1(splits[i], tails) {
				return b[i].Tail(ctx, splits[i], queries)
			}
			return tails, nil
		})
	})
}
