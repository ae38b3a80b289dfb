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
	if size := batchScalars / max(key.Variables, key.Domain.Size()); size >= minBatch && b.OnCard() {
		return min(size, maxBatch)
	}
	return 1
}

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

// Quotients is [Slot.QuotientOf] for each item. Where A and B are empty, it evaluates
// them from the witness.
func (b Batch) Quotients(ctx context.Context, in []Vectors) []stage.Result[Vector] {
	results := make([]stage.Result[Vector], len(b))
	for _, evaluate := range []bool{true, false} {
		m := members[Vector]{results: results}
		var witnesses, as, bs, hs []Vector
		for i, v := range in {
			if evaluate != (v.A.Len == 0 && v.B.Len == 0) {
				continue
			}
			var err error
			if evaluate {
				v, err = b[i].beginEvaluation(ctx, v.Witness)
			}
			var q quotientVectors
			if err == nil {
				q, err = b[i].beginQuotient(ctx, v.A, v.B)
			}
			if m.admit(i, err) {
				witnesses, as, bs, hs = append(witnesses, v.Witness), append(as, q.a), append(bs, q.b), append(hs, q.x)
			}
		}
		if len(hs) == 0 {
			continue
		}
		key := b[0].key.key
		err := b[0].base.ComputeAll(ctx, "transforms", len(hs), func(stacks *device.Stacks) {
			n := key.Domain.Size()
			q := quotientVectors{z: stacks.New(n)}
			if evaluate {
				q.a, q.b = stacks.New(n), stacks.New(n)
				evaluateSides(&stacks.Ops, Vectors{stacks.Gather(witnesses), q.a, q.b})
			} else {
				q.a, q.b = stacks.Gather(as), stacks.Gather(bs)
			}
			q.x, q.y = q.a, q.b
			quotient(&stacks.Ops, key, q)
			stacks.Scatter(hs, q.x)
		})
		m.settle(err, func(n int) (Vector, error) { return b[m.indices[n]].endQuotient(hs[n]) })
	}
	return results
}

// HMSMs is [Slot.HMSM] for each item.
func (b Batch) HMSMs(ctx context.Context, quotients []Vector) []stage.Result[groth16.Point] {
	m := members[groth16.Point]{results: make([]stage.Result[groth16.Point], len(b))}
	var placed []Vector
	for i, h := range quotients {
		if h, err := b[i].placeQuotient(ctx, h); m.admit(i, err) {
			placed = append(placed, h)
		}
	}
	if placed != nil {
		sums, err := b[0].base.MSMAll(ctx, placed, H.String())
		m.settle(err, func(n int) (groth16.Point, error) { return sums[n][0], nil })
	}
	return m.results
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
			r.Value, r.Err = b[i].key.denseSplit(placed[i])
		}
	})
	return results
}

// Tails is [Slot.Tail] for each item. Only the dense splits that this package has
// made share their launches.
func (b Batch) Tails(ctx context.Context, splits []*Split, queries []Query) []stage.Result[Sums] {
	m := members[Sums]{results: make([]stage.Result[Sums], len(b))}
	var witnesses []Vector
	for i, split := range splits {
		if checkTail(split, queries) != nil || !split.Dense || !split.sorted.hasChecked(split.Witness) {
			m.results[i].Value, m.results[i].Err = b[i].Tail(ctx, split, queries)
		} else if witness, err := b[i].placeWitness(ctx, split.Witness); m.admit(i, err) {
			witnesses = append(witnesses, witness)
		}
	}
	if witnesses != nil {
		queries = inSortOrder(queries)
		sums, err := b[0].base.MSMAll(ctx, witnesses, namesOf(queries)...)
		m.settle(err, func(n int) (Sums, error) { return sumsOf(queries, sums[n]), nil })
	}
	return m.results
}
