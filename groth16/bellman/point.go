package bellman

import (
	"errors"
	"fmt"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fp"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// Curve is the curve of every bellman file.
const Curve = curve.BLS12381

// The top bits of a point's first byte.
const (
	flagCompressed = 0x80
	flagInfinity   = 0x40
	flagMask       = 0xe0
)

// inFile returns where element i of a point is in the file, which in G2 has
// the imaginary part of each coordinate first.
func inFile(encoded []byte, i int) *[fp.Bytes]byte {
	if len(encoded) == Curve.PointSize(curve.G2) {
		i ^= 1
	}
	return (*[fp.Bytes]byte)(encoded[i*fp.Bytes:])
}

// decode converts one uncompressed point, which has the same size either way.
// It does not check that the point is on the curve.
func decode(dst, encoded []byte) (err error) {
	switch encoded[0] & flagMask {
	case 0:
	case flagInfinity:
		clear(dst)
		return nil
	default:
		return errors.New("its flags are not those of an uncompressed point")
	}
	out := arith.View[fp.Element](dst)
	for i := range out {
		if out[i], err = fp.BigEndian.Element(inFile(encoded, i)); err != nil {
			return errors.New("a coordinate is outside the base field")
		}
	}
	return nil
}

// encode undoes decode.
func encode(dst, point []byte) {
	infinity := true
	for i, e := range arith.View[fp.Element](point) {
		fp.BigEndian.PutElement(inFile(dst, i), e)
		infinity = infinity && e.IsZero()
	}
	if infinity {
		dst[0] = flagInfinity
	}
}

// encodedList is a list of uncompressed points.
type encodedList struct {
	name string
	size int
	data []byte
}

func (l encodedList) Len() int { return len(l.data) / l.size }

func (l encodedList) decode(dst []byte, first int) error {
	for i := range len(dst) / l.size {
		if err := decode(dst[i*l.size:][:l.size], l.data[(first+i)*l.size:][:l.size]); err != nil {
			return fmt.Errorf("point %d of %s: %w", first+i, l.name, err)
		}
	}
	return nil
}

// encodedPoints is a [curve.PointSource] that converts a list in a file as it is read.
type encodedPoints struct {
	encodedList
	file *inputfile.Mapping
}

func (p encodedPoints) ReadPoints(dst []byte, first int) error {
	if len(dst)%p.size != 0 || first < 0 || first > p.Len()-len(dst)/p.size {
		return fmt.Errorf("cannot read %d bytes of points from index %d of %d", len(dst), first, p.Len())
	}
	defer p.file.Forget(p.data[first*p.size:][:len(dst)]) // they are converted, so the mapped pages are of no more use
	return binfile.Blame(p.file.Path(), inputfile.Guard(func() error { return p.decode(dst, first) }))
}
