// Package example makes valid vanilla proofs for sectors that were never sealed. Only the
// nodes that a proof opens obey the rules, and the rest of each tree is random or periodic.
// The circuits cannot tell, and the work of proving is the same.
package example

import (
	"crypto/sha256"
	"fmt"
	"math/bits"
	"math/rand/v2"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/internal/filecoin/poseidon"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
)

// Miner is the miner of every example.
const Miner = 1000

// New returns a vanilla proof that depends only on its arguments. A PoRep is for the
// sector whose number is the seed, and a WindowPoSt has a full partition of distinct sectors.
// A PoRep must not be synthetic, since then its challenges depend on the whole replica.
func New(registered sector.Registered, seed uint64) *vanilla.Proof {
	p, r := &vanilla.Proof{Registered: registered}, newSource(seed, 0)
	switch p.Kind {
	case sector.PoRep:
		p.Seal = r.seal(p.Registered, seed)
	case sector.Snap:
		p.Update = r.update(p.Circuit)
	default:
		p.PoSt = r.post(p.Registered, seed)
	}
	return p
}

// source is a repeatable stream of random values.
type source struct{ *rand.ChaCha8 }

func newSource(seed, stream uint64) source {
	return source{rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "example %d, stream %d", seed, stream)))}
}

// bytes returns 254 random bits, which suit a field element and a node of data alike.
func (r source) bytes() (b [32]byte) {
	_, _ = r.Read(b[:]) // never fails
	b[31] &= 0x3f
	return b
}

func (r source) element() fr.Element {
	e, _ := fr.LittleEndian.Element(new(r.bytes()))
	return e
}

func (r source) elements(n int) []fr.Element {
	list := make([]fr.Element, n)
	for i := range list {
		list[i] = r.element()
	}
	return list
}

// repeating returns a function whose random values repeat with the period.
func (r source) repeating() func(uint64) fr.Element {
	values := r.elements(period)
	return func(i uint64) fr.Element { return values[i%period] }
}

// post works because a PoSt's challenges do not depend on the replica.
func (r source) post(registered sector.Registered, seed uint64) vanilla.PoSt {
	p := vanilla.PoSt{Randomness: r.bytes(), Sectors: make([]vanilla.Sector, 1)}
	if registered.Kind == sector.Window {
		p.Sectors = make([]vanilla.Sector, registered.Parts())
	}
	iter.ForEachIdx(p.Sectors, func(i int, s *vanilla.Sector) {
		r := newSource(seed, uint64(1+i))
		s.ID, s.CommC = uint64(100+i), r.element()
		nodes, leaves := registered.PoStChallenges(p.Randomness, s.ID, uint64(i)), map[uint64]fr.Element{}
		for _, node := range nodes {
			leaves[node] = r.element()
		}
		replica := r.sparseTree(registered.Size, leaves)
		for _, node := range nodes {
			s.Paths = append(s.Paths, replica.path(node))
		}
		s.CommRLast = s.Paths[0].Root
		s.CommR = poseidon.Two().Hash(s.CommC, s.CommRLast)
	})
	return p
}

// update needs whole trees, since its challenges depend on the new replica. The old replica
// and the data are periodic, so the new one is periodic wherever the factor stays the same.
func (r source) update(c sector.Circuit) (u vanilla.Update) {
	size, commC, oldLeaf, dataLeaf := c.Size, r.element(), r.repeating(), r.repeating()
	old := periodicTree(size.ReplicaTree(), poseidonNode, size.Nodes(), oldLeaf)
	data := periodicTree(size.DataTree(), shaNode, size.Nodes(), dataLeaf)
	u.CommROld, u.CommDNew = poseidon.Two().Hash(commC, old.path(0).Root), data.path(0).Root

	allowed, chosen := size.RegionBits()
	region, phi := size.Nodes()>>allowed[chosen], poseidon.Randomness().Hash(u.CommDNew, u.CommROld)
	factors := make([]fr.Element, 1<<allowed[chosen])
	for i := range factors {
		factors[i] = poseidon.Randomness().Hash(phi, fr.NewElement(uint64(i)))
	}
	encoded := periodicTree(size.ReplicaTree(), poseidonNode, region, func(i uint64) (leaf fr.Element) {
		return *leaf.Add(new(oldLeaf(i)), leaf.Mul(new(dataLeaf(i)), &factors[i/region]))
	})
	u.CommRNew = poseidon.Two().Hash(commC, encoded.path(0).Root)

	span := size.Nodes() / uint64(c.Partitions()*size.ApexLeaves())
	for k := range c.Partitions() {
		partition := vanilla.UpdatePartition{CommC: commC}
		for i := range size.ApexLeaves() {
			partition.Apex = append(partition.Apex, data.node(bits.TrailingZeros64(span), uint64(k*size.ApexLeaves()+i)*span, span))
		}
		for _, node := range c.UpdateChallenges(u.CommRNew, k) {
			partition.Challenges = append(partition.Challenges, vanilla.UpdateChallenge{Old: old.path(node), Data: data.path(node), New: encoded.path(node)})
		}
		u.Partitions = append(u.Partitions, partition)
	}
	return u
}
