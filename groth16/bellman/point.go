package bellman

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fp"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// Curve is the curve of every bellman file.
const Curve = groth16.BLS12381

// The top bits of a point's first byte.
const (
	flagCompressed = 0x80
	flagInfinity   = 0x40
	flagMask       = 0xe0
)

// elements returns a point in groth16's layout as its base field elements.
func elements(point []byte) []fp.Element {
	return unsafe.Slice((*fp.Element)(unsafe.Pointer(unsafe.SliceData(point))), len(point)/fp.Bytes)
}

// inFile returns where element i of a point is in the file, which in G2 has
// the imaginary part of each coordinate first.
func inFile(encoded []byte, i int) *[fp.Bytes]byte {
	if len(encoded) == Curve.PointSize(groth16.G2) {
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
	out := elements(dst)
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
	for i, e := range elements(point) {
		fp.BigEndian.PutElement(inFile(dst, i), e)
		infinity = infinity && e.IsZero()
	}
	if infinity {
		dst[0] = flagInfinity
	}
}

// encodedPoints is a [groth16.PointSource] that converts as it is read.
type encodedPoints struct {
	path, name string
	size       int
	data       []byte
	// release, if set, is told of each part that has been read.
	release func(part []byte)
}

func (p encodedPoints) Len() int { return len(p.data) / p.size }

func (p encodedPoints) ReadPoints(dst []byte, first int) error {
	count := len(dst) / p.size
	if len(dst)%p.size != 0 || first < 0 || first > p.Len()-count {
		return fmt.Errorf("cannot read %d bytes of points from index %d of %d", len(dst), first, p.Len())
	}
	part := p.data[first*p.size:][:len(dst)]
	if p.release != nil {
		defer p.release(part)
	}
	if err := inputfile.Guard(func() error {
		for i := range count {
			if err := decode(dst[i*p.size:][:p.size], part[i*p.size:][:p.size]); err != nil {
				return fmt.Errorf("point %d of %s: %w", first+i, p.name, err)
			}
		}
		return nil
	}); err != nil {
		return &groth16.InputError{Path: p.path, Err: err}
	}
	return nil
}
