package gpu

import (
	"context"
	"slices"
	"sync"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

// One pass over a key can sum the points under the ones of many packed witnesses, so that a streamed key
// crosses the bus once for all of them. A stage.Gatherer cannot collect those witnesses: it gets the items that
// wait at its own stage, each of which holds a workspace, and a small card has room for only one. So
// the first partition to be split also takes the bits of those that are still waiting for VRAM.

func sharesOnes(key *groth16.ProvingKey, packed bool) bool {
	return packed && key.Packing.PackedLen() < key.Variables/4
}

// waitingBits lists the bits of a key's witnesses from their synthesis to their split, oldest first.
type waitingBits struct {
	mu   sync.Mutex
	list []*bits
}

// bits are guarded by the list's lock.
type bits struct {
	owner  stage.Lease // its item's host memory
	values []curve.Scalar
	taken  bool // by a pass, which reads values and then sets sums unless it fails
	sums   Sums
}

// BitsBytes returns the host memory that [Key.Announce] takes until the item's is released.
func (k *Key) BitsBytes() int64 {
	if !sharesOnes(k.key, k.plan.Takes(PackedWitness)) {
		return 0
	}
	return device.VectorBytes(k.key.Packing.BitScalars())
}

// Announce copies the bits of an item's packed witness for [Slot.SumBits], if the key gains by that.
func (k *Key) Announce(item stage.Item, packed []curve.Scalar) {
	if k.BitsBytes() == 0 {
		return
	}
	w, own := &k.waiting, &bits{owner: item.Lease(stage.HostMemory), values: slices.Clone(packed[:k.key.Packing.BitScalars()])}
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
func (w *waitingBits) take() (others []*bits) {
	const least = 2 // a pass costs as much as two witnesses' own sums
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, b := range w.list {
		if !b.taken && b.sums == nil && 1+len(others) < device.MaxBitVectors {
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
func (w *waitingBits) settle(members []*bits, sums []Sums) {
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

// SumBits returns the sums of the points under the bits that the item has announced, from an earlier pass or from
// one that it starts. It returns nil if the item must sum them by itself.
func (s *Slot) SumBits(ctx context.Context) (Sums, error) {
	w := &s.key.waiting
	own := w.remove(s.item.Lease(stage.HostMemory))
	if own == nil {
		return nil, nil
	}
	defer clear(own.values)
	if own.sums != nil || s.item.Priority() == stage.Urgent {
		return own.sums, nil
	}
	members := append([]*bits{own}, w.take()...)
	if len(members) == 1 {
		return nil, nil
	}
	var sums []Sums
	defer func() { w.settle(members, sums) }()
	memory, err := s.Vector(bitsVector)
	each := len(own.values)
	for i := 0; i < len(members) && err == nil; i++ {
		err = s.Write(ctx, memory.Slice(i*each, (i+1)*each), members[i].values)
	}
	if err != nil {
		return nil, err
	}
	sums, err = SumEach(s.key.InUse(WitnessQueries()), func(sets ...string) ([][]curve.Point, error) {
		return s.SumUnderOnes(ctx, memory.Slice(0, len(members)*each), len(members), sets...)
	})
	if err != nil {
		return nil, err
	}
	return sums[0], nil
}
