package arith

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"unsafe"

	"github.com/provegraph/provegraph/internal/lanes"
)

// A Codec converts between the points of one group and the form in which gnark and bellman write them:
// big-endian plain coordinates, in G2 with the imaginary part of each first, and flags in the top bits.
// A compressed point has only x, and is half as long. Its methods use one processor.
type Codec interface {
	// IsCompressed reads the flags in the first byte of a point.
	IsCompressed(first byte) bool
	Encode(dst, points []byte, compressed bool)
	// Decode returns how many points came before an invalid one. It does not check
	// that a point is in the group, nor that an uncompressed one is on the curve.
	Decode(points, encoded []byte, compressed bool) (int, error)
	// Lift returns the point of the curve with that x and its larger or smaller y, if there is one. In G2 the imaginary part decides, unless it is zero.
	Lift(x []byte, larger bool) (point []byte, found bool)
	// B returns the constant of the curve y² = x³ + b, as a coordinate.
	B() []byte
}

// Codec returns that of G1 for 1 and of G2 for 2.
func (id ID) Codec(n int) Codec { return id.suite().codecs[n-1] }

// DecodeList fills points from a list in the form of group n's [Codec], from index first on. It uses every processor.
func (id ID) DecodeList(n int, points, list []byte, first int, compressed bool) error {
	whole := id.Group(n).PointSize()
	size, grain := whole, 1<<15
	if compressed {
		size, grain = whole/2, 1<<6
	}
	if err := CheckRead(len(points), whole, first, len(list)/size); err != nil {
		return err
	}
	return TryParallel(len(points)/whole, grain, func(lo, hi int) error {
		if done, err := id.Codec(n).Decode(points[lo*whole:hi*whole], list[(first+lo)*size:(first+hi)*size], compressed); err != nil {
			return fmt.Errorf("point %d: %w", first+lo+done, err)
		}
		return nil
	})
}

// flags are the values of the top bits, which mask selects. An uncompressed finite point has none.
type flags struct{ mask, infinity, compressedInfinity, smallerY, largerY byte }

var (
	twoFlags   = flags{0xc0, 0, 0x40, 0x80, 0xc0}
	threeFlags = flags{0xe0, 0x40, 0xc0, 0x80, 0xa0}

	errFlags = errors.New("its flags are not those of its list, or do not suit its coordinates")
)

type coordinate[F any] interface {
	element[F]
	Neg(a *F) *F
	Sqrt(a *F) *F
	LexicographicallyLargest() bool
}

// codec has coordinates F, which are made of elements B of the base field.
type codec[B, F comparable, PB element[B], PF coordinate[F]] struct {
	flags
	b                F
	p, rSq, plainOne B
	lanes            lanes.Curve
}

func newCodec[B, F comparable, PB element[B], PF coordinate[F]](f flags, g Group) Codec {
	c := &codec[B, F, PB, PF]{flags: f, lanes: g.Lanes()}
	x, y, p := View[F](g.Generator())[0], View[F](g.Generator())[1], g.BaseModulus()
	var cube F
	PF(&cube).Mul(PF(&cube).Square(&x), &x)
	PF(&c.b).Sub(PF(&c.b).Square(&y), &cube)
	rSq := new(big.Int).Lsh(big.NewInt(1), uint(2*8*unsafe.Sizeof(c.p)))
	PutLittleEndian(bytesOf(&c.rSq), rSq.Mod(rSq, p))
	PutLittleEndian(bytesOf(&c.p), p)
	bytesOf(&c.plainOne)[0] = 1
	return c
}

func (c *codec[B, F, PB, PF]) B() []byte { return slices.Clone(bytesOf(&c.b)) }

func (c *codec[B, F, PB, PF]) IsCompressed(first byte) bool {
	flag := first & c.mask
	return flag == c.smallerY || flag == c.largerY || flag == c.compressedInfinity
}

// reverse turns the memory of a coordinate into its bytes in a file, or back.
func reverse(dst, src []byte) {
	for i, n := 0, len(src); i < n; i += 8 {
		binary.BigEndian.PutUint64(dst[i:], binary.LittleEndian.Uint64(src[n-8-i:]))
	}
}

func (c *codec[B, F, PB, PF]) Encode(dst, points []byte, compressed bool) {
	all, plain, size := View[[2]F](points), make([]F, 1), int(unsafe.Sizeof(c.b))
	parts := View[B](plain)
	for i := range all {
		p, written := &all[i], 2
		flag, infinite := byte(0), *p == [2]F{}
		switch {
		case compressed && infinite:
			flag, written = c.compressedInfinity, 1
		case compressed && PF(&p[1]).LexicographicallyLargest():
			flag, written = c.largerY, 1
		case compressed:
			flag, written = c.smallerY, 1
		case infinite:
			flag = c.infinity
		}
		for j := range written {
			plain[0] = p[j]
			for k := range parts {
				PB(&parts[k]).Mul(&parts[k], &c.plainOne)
			}
			reverse(dst[j*size:], View[byte](plain))
		}
		dst[0] |= flag
		dst = dst[written*size:]
	}
}

func (c *codec[B, F, PB, PF]) Decode(points, encoded []byte, compressed bool) (int, error) {
	all := View[[2]F](points)
	n, err := c.read(all, encoded, compressed)
	if !compressed {
		return n, err
	}
	const batch = 128 // whose powers fit in a core's cache
	var b *lanes.Batch
	for first := 0; first < n; first += batch {
		some := all[first:min(first+batch, n)]
		if b == nil && len(some) > lanes.Width/2 {
			b = c.lanes.NewBatch(len(some))
		}
		if bad := c.solve(b, some, encoded[first*int(unsafe.Sizeof(c.b)):]); bad >= 0 {
			return first + bad, errNotOnCurve
		}
	}
	return n, err
}

// read is Decode, except that it leaves out the y of compressed points.
func (c *codec[B, F, PB, PF]) read(all [][2]F, encoded []byte, compressed bool) (int, error) {
	size := int(unsafe.Sizeof(c.b))
	given, infinity := 2, c.infinity
	if compressed {
		given, infinity = 1, c.compressedInfinity
	}
	mustMatch(len(encoded), len(all)*given*size)
	for i := range all {
		p, flag := &all[i], encoded[0]&c.mask
		*p = [2]F{}
		for j := range given {
			reverse(bytesOf(&p[j]), encoded[:size])
			encoded = encoded[size:]
		}
		bytesOf(&p[0])[size-1] &^= c.mask
		switch finite := flag == 0 && !compressed || (flag == c.smallerY || flag == c.largerY) && compressed; {
		case flag == infinity && *p == [2]F{}:
		case !finite:
			return i, errFlags
		case !c.toMontgomery(View[B](p[:given])):
			return i, errNotReduced
		}
	}
	return len(all), nil
}

// toMontgomery reports whether all of the elements were in the base field.
func (c *codec[B, F, PB, PF]) toMontgomery(elements []B) bool {
	modulus := View[uint64](unsafe.Slice(&c.p, 1))
	for i := range elements {
		limbs, top := View[uint64](elements[i:i+1]), len(modulus)-1
		for top > 0 && limbs[top] == modulus[top] {
			top--
		}
		if limbs[top] >= modulus[top] {
			return false
		}
		PB(&elements[i]).Mul(&elements[i], &c.rSq)
	}
	return true
}

func (c *codec[B, F, PB, PF]) Lift(x []byte, larger bool) ([]byte, bool) {
	point, flag := [][2]F{{View[F](x)[0]}}, c.smallerY
	if larger {
		flag = c.largerY
	}
	return View[byte](point), c.solve(nil, point, []byte{flag}) < 0
}

// solve finds the y of compressed points from their x and their flags. It returns the first that has none, or -1.
// b is nil for a few points.
func (c *codec[B, F, PB, PF]) solve(b *lanes.Batch, points [][2]F, encoded []byte) int {
	squares := make([]F, len(points)+1)
	for i := range points {
		x, square := &points[i][0], PF(&squares[i])
		points[i][1] = *square.Add(square.Mul(square.Square(x), x), &c.b)
		if b == nil {
			PF(&points[i][1]).Sqrt(square)
		}
	}
	if b != nil {
		memory, at := View[uint64](points), list(make([]uint32, len(points)), func(i int) int { return i })
		b.Start(len(points))
		b.Load(b.P, memory, at)
		b.Sqrt(b.Q.Y, b.P.Y)
		b.Store(memory, at, lanes.Points{X: b.P.X, Y: b.Q.Y})
	}
	for i := range points {
		switch y, flag := PF(&points[i][1]), encoded[i*int(unsafe.Sizeof(c.b))]&c.mask; {
		case flag == c.compressedInfinity:
			points[i] = [2]F{}
		case *PF(&squares[len(points)]).Square(y) != squares[i]:
			return i
		case y.LexicographicallyLargest() != (flag == c.largerY):
			y.Neg(y)
		}
	}
	return -1
}
