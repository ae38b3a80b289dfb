package arith

import (
	"errors"
	"math/big"
	"slices"
	"sync"
	"unsafe"

	"github.com/consensys/gnark-crypto/ecc"

	"github.com/provegraph/provegraph/internal/lanes"
)

// Group is G1 or G2 of one curve. Methods that return a point allocate it.
type Group interface {
	// PointSize returns the size of an affine point in bytes.
	PointSize() int
	// BaseModulus returns the prime of the field that coordinates are built on.
	BaseModulus() *big.Int
	Generator() []byte
	Add(p, q []byte) []byte
	Neg(p []byte) []byte
	// Mul returns k * p for a plain k.
	Mul(p []byte, k Scalar) []byte
	// Check returns an error unless p is a member of the group.
	Check(p []byte) error
	// OnCurve reports whether all of the points are on the curve, which is far
	// quicker to find than that they are in the group.
	OnCurve(points []byte) bool

	// Marshal returns big-endian plain coordinates, in G2 with the imaginary part of each first.
	Marshal(p []byte) []byte
	// Coordinates returns the base field elements in b as plain numbers. For a
	// point they are x then y, in G2 with the real part of each first.
	Coordinates(b []byte) []*big.Int
	// FromCoordinates undoes Coordinates. It checks only that each number is
	// in the base field.
	FromCoordinates(coordinates []*big.Int) ([]byte, error)

	// Lanes returns the arithmetic on many points at once.
	Lanes() lanes.Curve
	// MSM returns the sum of plain scalars[i] times the point at indices[i], or at i if indices is nil, using every
	// processor. With indices, the points are read only on the caller's goroutine and those of [Parallel],
	// so they may lie in a file that is cut short.
	MSM(points []byte, indices []uint32, scalars []Scalar) []byte
	// SumAt returns the sum of the points at the indices, using every processor.
	SumAt(points []byte, indices []uint32) []byte
	// MulGenerator sets point i of dst to logs[i] times the generator, for
	// plain logs, using every processor.
	MulGenerator(dst []byte, logs []Scalar)
	// Horner returns the sum of 2^shifts[i] * points[i] with one chain of
	// doublings. The points are XYZZ, twice PointSize each: x, y, zz and zzz in
	// Montgomery form, with zz = 0 for infinity. The shifts may be in any order.
	Horner(xyzz []byte, shifts []int) []byte
}

var (
	errNotReduced    = errors.New("a coordinate is not in the base field")
	errNotOnCurve    = errors.New("the point is not on the curve")
	errNotInSubgroup = errors.New("the point is outside the prime-order group")
)

type affine[A, J any] interface {
	*A
	Add(a, b *A) *A
	Neg(a *A) *A
	ScalarMultiplication(a *A, k *big.Int) *A
	FromJacobian(p *J) *A
	IsOnCurve() bool
	IsInSubGroup() bool
	Marshal() []byte
}

// jacobian points are at infinity when zero.
type jacobian[A, J, E any] interface {
	*J
	AddAssign(q *J) *J
	AddMixed(a *A) *J
	DoubleAssign() *J
	SubAssign(q *J) *J
	FromAffine(a *A) *J
	ScalarMultiplication(p *J, k *big.Int) *J
	MultiExp(points []A, scalars []E, config ecc.MultiExpConfig) (*J, error)
}

// group has coordinates F, affine points A, Jacobian points J and scalars E.
type group[F, A, J, E any, PF element[F], PA affine[A, J], PJ jacobian[A, J, E]] struct {
	baseField
	generator A
	multiples func() []A
	fr        Field
	lanes     lanes.Curve
	idle      bucketPool
}

func newGroup[F, A, J, E any, PF element[F], PA affine[A, J], PJ jacobian[A, J, E]](generator A, p *big.Int, fr Field, c lanes.Curve) Group {
	g := &group[F, A, J, E, PF, PA, PJ]{baseField: newBaseField(p), generator: generator, fr: fr, lanes: c}
	g.multiples = sync.OnceValue(g.buildMultiples)
	return g
}

func (g *group[F, A, J, E, PF, PA, PJ]) PointSize() int { return int(unsafe.Sizeof(g.generator)) }

func (g *group[F, A, J, E, PF, PA, PJ]) Lanes() lanes.Curve { return g.lanes }

func (g *group[F, A, J, E, PF, PA, PJ]) point(b []byte) *A {
	mustMatch(len(b), g.PointSize())
	return &View[A](b)[0]
}

func (g *group[F, A, J, E, PF, PA, PJ]) affineBytes(p *J) []byte {
	return bytesOf(PA(new(A)).FromJacobian(p))
}

func (g *group[F, A, J, E, PF, PA, PJ]) Generator() []byte {
	p := g.generator
	return bytesOf(&p)
}

func (g *group[F, A, J, E, PF, PA, PJ]) Add(p, q []byte) []byte {
	return bytesOf(PA(new(A)).Add(g.point(p), g.point(q)))
}

func (g *group[F, A, J, E, PF, PA, PJ]) Neg(p []byte) []byte {
	return bytesOf(PA(new(A)).Neg(g.point(p)))
}

func (g *group[F, A, J, E, PF, PA, PJ]) Mul(p []byte, k Scalar) []byte {
	return bytesOf(PA(new(A)).ScalarMultiplication(g.point(p), k.Big()))
}

func (g *group[F, A, J, E, PF, PA, PJ]) Marshal(p []byte) []byte { return PA(g.point(p)).Marshal() }

func (g *group[F, A, J, E, PF, PA, PJ]) Check(p []byte) error {
	switch a := PA(g.point(p)); {
	case !g.reduced(p):
		return errNotReduced
	case !a.IsOnCurve():
		return errNotOnCurve
	case !a.IsInSubGroup():
		return errNotInSubgroup
	}
	return nil
}

func (g *group[F, A, J, E, PF, PA, PJ]) OnCurve(points []byte) bool {
	for p := range slices.Chunk(points, g.PointSize()) {
		if !g.reduced(p) || !PA(g.point(p)).IsOnCurve() {
			return false
		}
	}
	return true
}
