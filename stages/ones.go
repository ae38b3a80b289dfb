package stages

import (
	"context"
	"slices"
	"sync"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/stage"
)

// One pass over a key can sum the points under the ones of many packed witnesses, so that a streamed key
// crosses the bus once for all of them. A stage.Gatherer cannot collect those witnesses: it gets the items that
// wait at its own stage, each of which holds a workspace, and a small card has room for only one. So
// the first partition to be split also takes the bits of those that are still waiting for VRAM.

// waitingBits lists the bits of witnesses from their synthesis to their split, oldest first.
type waitingBits struct {
	mu   sync.Mutex
	list []*bits
}

var waiting waitingBits

// bits are guarded by the list's lock.
type bits struct {
	key    *gpu.Key
	owner  stage.Lease // its item's host memory
	values []curve.Scalar
	taken  bool // by a pass, which reads values and then sets sums unless it fails
	sums   gpu.Sums
}

// bitsBytes returns the host memory that [waitingBits.add] takes until the item's is released.
func bitsBytes(key *gpu.Key) int64 {
	if !layout.SharesOnes(key.Groth16(), key.Plan().Takes(gpu.PackedWitness)) {
		return 0
	}
	return device.VectorBytes(key.Groth16().Packing.BitScalars())
}

// add copies the bits of an item's packed witness, if the key gains by that.
func (w *waitingBits) add(item stage.Item, key *gpu.Key, packed []curve.Scalar) {
	if bitsBytes(key) == 0 {
		return
	}
	own := &bits{key: key, owner: item.Lease(stage.HostMemory), values: slices.Clone(packed[:key.Groth16().Packing.BitScalars()])}
	w.mu.Lock()
	w.list = append(w.list, own)
	w.mu.Unlock()
	own.owner.OnRelease(func() {
		if w.remove(own.owner) != nil {
			clear(own.values)
		}
	})
}

// remove takes an item's bits off the list, and returns them if no pass is reading them.
func (w *waitingBits) remove(owner stage.Lease) *bits {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(w.list, func(b *bits) bool { return b.owner == owner })
	if i < 0 {
		return nil
	}
	own := w.list[i]
	w.list = slices.Delete(w.list, i, i+1)
	if own.taken {
		return nil
	}
	return own
}

// take returns others to share a pass with, or none if there are too few for that to pay.
func (w *waitingBits) take(key *gpu.Key) (others []*bits) {
	const least = 2 // a pass costs as much as two witnesses' own sums
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, b := range w.list {
		if b.key == key && !b.taken && b.sums == nil && 1+len(others) < libcuda.MaxBitVectors {
			others = append(others, b)
		}
	}
	if len(others) < least {
		return nil
	}
	for _, b := range others {
		b.taken = true
	}
	return others
}

// settle ends a pass. sums is nil if that has failed.
func (w *waitingBits) settle(members []*bits, sums []gpu.Sums) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, b := range members {
		b.taken = false
		if sums != nil {
			clear(b.values)
			b.values, b.sums = nil, sums[i]
		}
	}
}

// sum returns the sums of the points under the bits that the item has added, from an earlier pass or from
// one that it starts. It returns nil if the item must sum them by itself.
func (w *waitingBits) sum(ctx context.Context, item stage.Item, s *gpu.Slot) (gpu.Sums, error) {
	own := w.remove(item.Lease(stage.HostMemory))
	if own == nil {
		return nil, nil
	}
	defer clear(own.values)
	if own.sums != nil || item.Priority() == stage.Urgent {
		return own.sums, nil
	}
	members := append([]*bits{own}, w.take(own.key)...)
	if len(members) == 1 {
		return nil, nil
	}
	var sums []gpu.Sums
	defer func() { w.settle(members, sums) }()
	memory, err := s.Vector(layout.Bits)
	each := len(own.values)
	for i := 0; i < len(members) && err == nil; i++ {
		err = s.Write(ctx, memory.Slice(i*each, (i+1)*each), members[i].values)
	}
	if err != nil {
		return nil, err
	}
	sums, err = sumEach(inUse(own.key, gpu.WitnessQueries()), func(sets ...string) ([][]curve.Point, error) {
		return s.SumUnderOnes(ctx, memory.Slice(0, len(members)*each), len(members), sets...)
	})
	if err != nil {
		return nil, err
	}
	return sums[0], nil
}
