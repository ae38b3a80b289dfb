package vanilla

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
)

// codec reads or writes bincode, so that one function describes a value's layout for both.
// Every length is known from the circuit. After an error it does nothing.
type codec struct {
	data    []byte // what is left to read, or what has been written
	writing bool
	err     error
}

func (c *codec) fail(err error) { c.err = cmp.Or(c.err, err) }

// bytes writes b, or reads over it.
func (c *codec) bytes(b []byte) {
	switch {
	case c.writing:
		c.data = append(c.data, b...)
	case len(c.data) < len(b):
		c.fail(errors.New("it is cut short"))
	case c.err == nil:
		c.data = c.data[copy(b, c.data):]
	}
}

// integer is a little-endian number of so many bytes.
func (c *codec) integer(n *uint64, size int) {
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], *n)
	c.bytes(b[:size])
	if !c.writing {
		*n = binary.LittleEndian.Uint64(b[:])
	}
}

func (c *codec) element(e *fr.Element) {
	if c.writing {
		c.bytes(sector.Bytes(*e))
		return
	}
	var b [fr.Bytes]byte
	c.bytes(b[:])
	value, err := Element(b[:])
	*e = value
	c.fail(err)
}

func (c *codec) elements(list ...*fr.Element) {
	for _, e := range list {
		c.element(e)
	}
}

// end returns the first error of a value that has been read, which must have used all the data.
func (c *codec) end() error {
	if len(c.data) > 0 {
		c.fail(fmt.Errorf("%d bytes follow its end", len(c.data)))
	}
	return c.err
}

// count is a number that must be want.
func (c *codec) count(what string, want, size int) {
	n := uint64(want)
	c.integer(&n, size)
	if n != uint64(want) {
		// The number is not quoted, since a misread file could put a secret there.
		c.fail(fmt.Errorf("the number of %s is not %d, as a sector of this size needs", what, want))
	}
}

// list is n values after their count.
func list[T any](c *codec, what string, values *[]T, n int, each func(*T)) {
	c.count(what, n, 8)
	if !c.writing {
		*values = make([]T, n)
	}
	for i := 0; i < n && c.err == nil; i++ {
		each(&(*values)[i])
	}
}

// path has its root and leaf first if it is in one part, and otherwise last.
func (c *codec) path(p *Path, shape treeShape) {
	c.count("upper levels of a path", shape.upper, 4)
	if shape.upper == 0 {
		c.elements(&p.Root, &p.Leaf)
	}
	if !c.writing {
		p.Siblings = make([]fr.Element, shape.Siblings())
	}
	siblings, base, weight := p.Siblings, len(shape.Tree)-shape.upper, uint64(1)
	for i, arity := range shape.Tree {
		if i == 0 {
			c.count("levels of a path", base, 8)
		} else if i >= base {
			c.count("levels of a path's upper part", 1, 8)
		}
		c.count("siblings on a level", arity-1, 8)
		for j := range arity - 1 {
			c.element(&siblings[j])
		}
		position := p.Index / weight % uint64(arity)
		c.integer(&position, 8)
		if position >= uint64(arity) {
			c.fail(fmt.Errorf("level %d of a path does not suit a tree of arity %d", i, arity))
		} else if !c.writing {
			p.Index += position * weight
		}
		siblings, weight = siblings[arity-1:], weight*uint64(arity)
	}
	if shape.upper > 0 {
		c.elements(&p.Root, &p.Leaf)
	}
}

func (c *codec) sector(s *Sector, of sector.Circuit) {
	paths, shape := sector.WindowChallenges, replicaShape(of.Size)
	if of.Kind == sector.Winning {
		paths = of.Parts()
	}
	c.integer(&s.ID, 8)
	c.element(&s.CommR)
	c.count("sectors in one vanilla proof", 1, 8)
	list(c, "paths", &s.Paths, paths, func(p *Path) { c.path(p, shape) })
	c.elements(&s.CommC, &s.CommRLast)
}

func (c *codec) partition(p *UpdatePartition, of sector.Circuit) {
	data, replica := dataShape(of.Size), replicaShape(of.Size)
	c.element(&p.CommC)
	list(c, "apex leaves", &p.Apex, of.Size.ApexLeaves(), c.element)
	list(c, "challenges", &p.Challenges, of.Parts(), func(u *UpdateChallenge) {
		c.path(&u.Old, replica)
		c.path(&u.Data, data)
		c.path(&u.New, replica)
	})
}

// ReadPieces fills in the sectors of a PoSt, or the partitions of a sector update, from
// one bincode value for each. Its errors quote nothing of the proof.
func (p *Proof) ReadPieces(pieces [][]byte) error {
	switch most := p.mostSectors(); {
	case p.Kind == sector.Snap:
		if err := wantCount("vanilla proofs", len(pieces), p.Partitions()); err != nil {
			return err
		}
		p.Update.Partitions = make([]UpdatePartition, len(pieces))
	case len(pieces) < 1 || len(pieces) > most:
		return fmt.Errorf("it has vanilla proofs for %d sectors, and needs from 1 to %d", len(pieces), most)
	default:
		p.PoSt.Sectors = make([]Sector, len(pieces))
	}
	return arith.TryParallel(len(pieces), 1, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			c := &codec{data: pieces[i]}
			p.piece(c, i)
			if c.end() != nil {
				return fmt.Errorf("vanilla proof %d: %w", i, c.err)
			}
		}
		return nil
	})
}

func (p *Proof) mostSectors() int {
	if p.Kind == sector.Winning {
		return 1
	}
	return p.Parts()
}

// Pieces undoes [Proof.ReadPieces].
func (p *Proof) Pieces() [][]byte {
	pieces := make([][]byte, len(p.PoSt.Sectors)+len(p.Update.Partitions))
	for i := range pieces {
		c := &codec{writing: true}
		p.piece(c, i)
		pieces[i] = c.data
	}
	return pieces
}

func (p *Proof) piece(c *codec, i int) {
	if p.Kind == sector.Snap {
		c.partition(&p.Update.Partitions[i], p.Circuit)
	} else {
		c.sector(&p.PoSt.Sectors[i], p.Circuit)
	}
}
