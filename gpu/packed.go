package gpu

import (
	"context"
	"slices"
	"sync"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/stage"
)

// CanPack reports whether a key has all that [Shortcuts].Packed needs, whether it is prepared or not.
func CanPack(key *groth16.ProvingKey) bool {
	return key.Packing != nil && key.TiledA != nil && key.TiledC != nil
}

// packedWitness is what the host keeps of a witness that stays packed on the card.
type packedWitness struct {
	public []groth16.Scalar
	bits   *Bits // may be nil
}

func publicOf(key *groth16.ProvingKey, packed []groth16.Scalar) []groth16.Scalar {
	bits, wide := key.Packing.Parts(packed)
	public := make([]groth16.Scalar, key.Public)
	for i := range public {
		if at, isWide := key.Packing.Find(1 + i); isWide {
			public[i] = arith.ID(key.Curve).Fr().FromMontgomery(wide[at])
		} else {
			public[i][0] = bits[(1+i)/64] >> ((1 + i) % 64) & 1
		}
	}
	return public
}

// bitScalars returns how many scalars at the start of a packed witness hold its bits.
func bitScalars(variables int) int { return (variables + 255) / 256 }

func isMostlyBits(p *curve.Packing, variables int) bool { return p.PackedLen() < variables/4 }

// Bits are those of a packed witness that is on its way to the card. The first witness to be
// split also sums the points under the ones of those that are waiting, in the same pass over
// the key. A key that is streamed then crosses the bus once for all of them.
type Bits struct {
	shortcuts Shortcuts

	// Guarded by the company's lock.
	values []groth16.Scalar
	taken  bool // a pass is reading values
	gone   bool // its item has no more use for it
	sums   Sums
}

// company lists the bits of a key that wait for their sums, oldest first.
type company struct {
	mu      sync.Mutex
	waiting []*Bits
}

// BitsBytes returns the host memory that [Key.Announce] takes until the item's is released.
func (k *Key) BitsBytes() int64 {
	if !k.options.Packed || !isMostlyBits(k.key.Packing, k.key.Variables) {
		return 0
	}
	return VectorBytes(bitScalars(k.key.Variables))
}

// Announce copies the bits of an item's packed witness, for its [Upload]. It returns nil if the
// key's witnesses gain nothing by that.
func (k *Key) Announce(item stage.Item, packed []groth16.Scalar) *Bits {
	if k.BitsBytes() == 0 {
		return nil
	}
	c, b := &k.company, &Bits{shortcuts: shortcutsOf(item), values: slices.Clone(packed[:bitScalars(k.key.Variables)])}
	c.mu.Lock()
	c.waiting = append(c.waiting, b)
	c.mu.Unlock()
	item.Lease(stage.HostMemory).OnRelease(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drop(b)
	})
	return b
}

func (c *company) drop(b *Bits) {
	c.waiting = slices.DeleteFunc(c.waiting, func(other *Bits) bool { return other == b })
	if b.gone = true; !b.taken {
		clear(b.values)
	}
}

// claim returns own's sums if it has them. Otherwise it takes own and others for a pass,
// unless there are too few for that to pay.
func (c *company) claim(own *Bits, alone bool) (Sums, []*Bits) {
	const least = 3 // a pass costs as much as two witnesses' own sums
	c.mu.Lock()
	defer c.mu.Unlock()
	members := []*Bits{own}
	for _, b := range c.waiting {
		if b != own && !b.taken && b.shortcuts == own.shortcuts && len(members) < device.MaxBitVectors {
			members = append(members, b)
		}
	}
	if own.gone || own.taken || alone || len(members) < least {
		c.drop(own)
		return own.sums, nil
	}
	for _, b := range members {
		b.taken = true
	}
	return nil, members
}

// settle ends a pass. sums is nil if that has failed.
func (c *company) settle(members []*Bits, sums []Sums) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, b := range members {
		if b.taken = false; sums != nil {
			b.sums = sums[i]
		}
		if sums != nil || b.gone {
			c.drop(b)
		}
	}
}

// sumOnesTogether returns nil if the item must sum the points under its ones by itself.
func (s *Slot) sumOnesTogether(ctx context.Context, queries []Query) (Sums, error) {
	packed := s.packed.Load()
	if packed == nil || packed.bits == nil {
		return nil, nil
	}
	known, members := s.key.company.claim(packed.bits, s.urgent)
	if members == nil {
		return known, nil
	}
	var sums []Sums
	defer func() { s.key.company.settle(members, sums) }()
	bits, err := s.base.Vector(bitsVector)
	each := bitScalars(s.key.key.Variables)
	for i := 0; i < len(members) && err == nil; i++ {
		err = s.base.Write(ctx, bits.Slice(i*each, (i+1)*each), members[i].values)
	}
	if err != nil {
		return nil, err
	}
	points, err := s.base.SumUnderOnes(ctx, bits.Slice(0, len(members)*each), len(members), s.shortcuts().sets(queries)...)
	if err != nil {
		return nil, blameInput(err)
	}
	for _, own := range points {
		sums = append(sums, sumsOf(queries, own))
	}
	return sums[0], nil
}
