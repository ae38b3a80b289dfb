package bellman

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// Curve is the curve of every bellman file.
const Curve = curve.BLS12381

func codecOf(g curve.Group) arith.Codec { return arith.ID(Curve).Codec(int(g)) }

// generator gives both the domain's root and its coset.
const generator = 7

// Params is an open .params file. It is safe for concurrent use.
type Params struct {
	file *inputfile.Mapping
	// key lacks the masks of its A and B queries.
	key groth16.ProvingKey
}

// OpenParams maps a .params file, which must not change until it is closed. It
// checks the verifying key and every length, and reads the other points only
// when they are used. A ceremony's transcript at the end is ignored.
func OpenParams(path string) (*Params, error) {
	return binfile.Open(path, binfile.Magic(""), func(file *inputfile.Mapping) (*Params, error) {
		p := &Params{file: file}
		return p, p.parse()
	})
}

// ReadVerifyingKey reads a verifying key, or the one that a .params starts with.
func ReadVerifyingKey(path string) (*groth16.VerifyingKey, error) {
	return binfile.Read(path, "", func(data []byte) (*groth16.VerifyingKey, error) {
		var key groth16.ProvingKey
		err := (&cursor{rest: data}).header(&key)
		return key.VerifyingKey, err
	})
}

// cursor reads a file from its start. After an error it reads nothing.
type cursor struct {
	rest []byte
	err  error
}

func (c *cursor) take(name string, size int64) []byte {
	if c.err == nil && size > int64(len(c.rest)) {
		c.err = fmt.Errorf("it is cut short: %s needs %d bytes, and %d are left", name, size, len(c.rest))
	}
	if c.err != nil {
		return nil
	}
	part := c.rest[:size]
	c.rest = c.rest[size:]
	return part
}

// list reads a count and then that many points.
func (c *cursor) list(name string, g curve.Group) binfile.List {
	points := binfile.List{Name: name, Curve: Curve, Group: g}
	if count := c.take("the length of "+name, 4); count != nil {
		points.Data = c.take(name, int64(binary.BigEndian.Uint32(count))*int64(Curve.PointSize(g)))
	}
	return points
}

func (c *cursor) point(name string, g curve.Group) (p curve.Point) {
	decoded := make([]byte, Curve.PointSize(g))
	encoded := c.take(name, int64(len(decoded)))
	if encoded == nil {
		return p
	}
	_, err := codecOf(g).Decode(decoded, encoded, false)
	if err == nil {
		p, _ = Curve.PointFromBytes(g, decoded) // the length is right
		err = p.Validate()
	}
	if err != nil {
		c.err = fmt.Errorf("it is no bellman key on %v: %s: %w", Curve, name, err)
	}
	return p
}

// header reads the single points and IC, which make up a verifying key's file.
func (c *cursor) header(key *groth16.ProvingKey) error {
	head := c.rest[:min(len(c.rest), inputfile.HeadSize)]
	vk := &groth16.VerifyingKey{Curve: Curve}
	vk.Alpha1 = c.point("alpha", curve.G1)
	// The format has no magic, so other kinds are looked for only now.
	if c.err != nil && inputfile.Describe(head) != "" {
		return inputfile.WrongKind(head, "a bellman key")
	}
	key.Beta1, vk.Beta2, vk.Gamma2 = c.point("beta in G1", curve.G1), c.point("beta in G2", curve.G2), c.point("gamma", curve.G2)
	key.Delta1, vk.Delta2 = c.point("delta in G1", curve.G1), c.point("delta in G2", curve.G2)
	ic := c.list("IC", curve.G1)
	if c.err != nil {
		return c.err
	}
	vk.IC = curve.Points{Curve: Curve, Group: curve.G1, Data: make([]byte, len(ic.Data))}
	if err := arith.ID(Curve).DecodeList(int(curve.G1), vk.IC.Data, ic.Data, 0, false); err != nil {
		return fmt.Errorf("in IC, %w", err)
	}
	key.Curve, key.Public, key.VerifyingKey = Curve, ic.Len()-1, vk
	key.Alpha1, key.Beta2, key.Delta2 = vk.Alpha1, vk.Beta2, vk.Delta2
	return vk.Validate()
}

func (p *Params) parse() error {
	c, key := &cursor{rest: p.file.Data}, &p.key
	if err := c.header(key); err != nil {
		return err
	}
	if len(c.rest) == 0 {
		return errors.New("it is a bellman verifying key, which has no points to prove with")
	}
	list := func(name string, g curve.Group) binfile.List {
		points := c.list(name, g)
		points.File = p.file
		return points
	}
	key.H, key.L.Points = list("H", curve.G1), list("L", curve.G1)
	key.A.Points, key.B1.Points, key.B2.Points = list("A", curve.G1), list("B in G1", curve.G1), list("B in G2", curve.G2)
	n := uint(key.H.Len() + 1)
	switch {
	case c.err != nil:
		return c.err
	case bits.OnesCount(n) != 1:
		return fmt.Errorf("it has %d H points, which is not one less than a power of two", n-1)
	case key.B1.Points.Len() != key.B2.Points.Len():
		return fmt.Errorf("it has %d B points in G1 and %d in G2", key.B1.Points.Len(), key.B2.Points.Len())
	}
	key.L.First = key.Public + 1
	key.Variables = key.L.First + key.L.Points.Len()
	key.Domain, key.Form = Domain(bits.Len(n)-1), groth16.Coefficients
	return nil
}

// Domain returns bellman's domain of 2^logSize points. logSize must be at most 32.
func Domain(logSize int) curve.Domain {
	fr := arith.ID(Curve).Fr()
	root, _ := fr.RootOfUnity(generator, logSize)
	return curve.Domain{LogSize: logSize, Root: fr.FromMontgomery(root), Shift: curve.Scalar{generator}}
}

// Counts are the sizes of a .params.
type Counts struct {
	Inputs, Aux int // variables; the inputs include the constant one
	Domain      int // rows at most
	A, B        int // points
}

// Counts returns the sizes.
func (p *Params) Counts() Counts {
	k := &p.key
	return Counts{k.L.First, k.L.Points.Len(), k.Domain.Size(), k.A.Points.Len(), k.B1.Points.Len()}
}

// Close unmaps the file. No key made from it may be used afterwards.
func (p *Params) Close() error { return p.file.Close() }
