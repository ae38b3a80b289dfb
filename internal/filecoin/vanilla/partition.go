package vanilla

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/internal/filecoin/sector"
)

// A partition is stored in a queue as this magic, a version, and then the fields that
// [codec.stored] lists. Jobs outlive an upgrade, so a change needs a new version.
const (
	partitionMagic   = "pgfc"
	partitionVersion = 1
)

// IsPartition reports whether data starts like the result of [Proof.WritePartition].
func IsPartition(data []byte) bool { return bytes.HasPrefix(data, []byte(partitionMagic)) }

// WritePartition returns the statement with the vanilla proof of one partition.
func (p *Proof) WritePartition(k int) []byte {
	c := &codec{writing: true, data: []byte(partitionMagic)}
	for _, n := range []uint64{partitionVersion, uint64(p.Kind), p.Number, uint64(k)} {
		c.integer(&n, 4)
	}
	c.stored(p, k)
	return c.data
}

// ReadPartition undoes [Proof.WritePartition]. The proof's other partitions are blank.
func ReadPartition(data []byte) (_ *Proof, k int, err error) {
	c := &codec{data: bytes.TrimPrefix(data, []byte(partitionMagic))}
	var version, kind, number, index uint64
	for _, n := range []*uint64{&version, &kind, &number, &index} {
		c.integer(n, 4)
	}
	p := new(Proof)
	switch p.Registered, err = sector.Register(sector.Kind(kind), number); {
	case c.err != nil:
		return nil, 0, c.err
	case version != partitionVersion:
		return nil, 0, fmt.Errorf("it is a partition in format %d, and this version reads format %d", version, partitionVersion)
	case err != nil:
		return nil, 0, err
	case index >= uint64(p.Partitions()):
		return nil, 0, fmt.Errorf("a proof of %v has no partition %d", p.Circuit, index)
	}
	p.Seal.Partitions, p.Update.Partitions = make([][]SealChallenge, p.Partitions()), make([]UpdatePartition, p.Partitions())
	c.stored(p, int(index))
	return p, int(index), c.end()
}

func (c *codec) stored(p *Proof, k int) {
	switch p.Kind {
	case sector.PoRep:
		s := &p.Seal
		c.elements(&s.ReplicaID, &s.CommD, &s.CommR)
		c.bytes(s.Seed[:])
		list(c, "challenges", &s.Partitions[k], p.Parts(), func(challenge *SealChallenge) { c.sealChallenge(challenge, p.Size) })
	case sector.Snap:
		c.elements(&p.Update.CommROld, &p.Update.CommDNew, &p.Update.CommRNew)
		c.partition(&p.Update.Partitions[k], p.Circuit)
	default:
		sectors := uint64(len(p.PoSt.Sectors))
		c.bytes(p.PoSt.Randomness[:])
		c.integer(&p.PoSt.Partition, 4)
		c.integer(&sectors, 4)
		if sectors < 1 || sectors > uint64(p.mostSectors()) {
			c.fail(errors.New("its number of sectors does not suit its circuit"))
			return
		}
		list(c, "sectors", &p.PoSt.Sectors, int(sectors), func(s *Sector) { c.sector(s, p.Circuit) })
	}
}

func (c *codec) sealChallenge(s *SealChallenge, size sector.Size) {
	replica := replicaShape(size)
	column := func(column *Column) {
		list(c, "labels", &column.Labels, size.Layers(), c.element)
		c.path(&column.Path, replica)
	}
	c.path(&s.Data, dataShape(size))
	c.path(&s.Replica, replica)
	column(&s.Column)
	list(c, "parents", &s.Parents, sector.DRGParents+sector.ExpanderParents, column)
}
