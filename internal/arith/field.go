package arith

import (
	"crypto/rand"
	"math/big"
	"unsafe"

	"github.com/provegraph/provegraph/internal/lanes"
)

// Field is a curve's scalar field, Fr. Its arguments must be less than r.
// Arguments and results are in Montgomery form unless a method says otherwise;
// sums and differences hold in either form, and the product of a plain value
// and a Montgomery one is plain.
//
// The vector methods use every processor, and dst may be one of their inputs.
type Field interface {
	// Modulus returns r, plain.
	Modulus() Scalar
	// One returns 1.
	One() Scalar
	// Random returns a uniform element from crypto/rand, which suits either form.
	Random() Scalar
	// RootOfUnity returns generator^((r-1)/2^logSize), and false if 2^logSize
	// does not divide r-1.
	RootOfUnity(generator uint64, logSize int) (Scalar, bool)

	ToMontgomery(plain Scalar) Scalar
	FromMontgomery(a Scalar) Scalar
	Add(a, b Scalar) Scalar
	Sub(a, b Scalar) Scalar
	Mul(a, b Scalar) Scalar
	// MulInto is Mul for inner loops: it allocates nothing if its arguments are
	// already on the heap. dst may be a or b.
	MulInto(dst, a, b *Scalar)
	// AddInto is the same for Add.
	AddInto(dst, a, b *Scalar)
	// Inverse returns 1/a, and 0 for 0.
	Inverse(a Scalar) Scalar
	Exp(a Scalar, exponent uint64) Scalar

	ToMontgomeryVector(dst, plain []Scalar)
	FromMontgomeryVector(dst, a []Scalar)
	AddVector(dst, a, b []Scalar)
	SubVector(dst, a, b []Scalar)
	MulVector(dst, a, b []Scalar)
	// ScaleVector sets dst[i] to a[i] * factor.
	ScaleVector(dst, a []Scalar, factor Scalar)
	// Dot returns the sum of a[i] * b[i], on one processor.
	Dot(a, b []Scalar) Scalar
	// InverseVector sets dst[i] to 1/a[i], and to 0 for 0.
	InverseVector(dst, a []Scalar)
	// Powers sets dst[i] to first * ratio^i.
	Powers(dst []Scalar, first, ratio Scalar)
	// MatrixVector multiplies a matrix in compressed sparse row form by x, with
	// Montgomery products. It zeroes dst past the matrix's last row.
	MatrixVector(dst []Scalar, offsets, columns []uint32, values, x []Scalar)
	// VectorMatrix multiplies x, which has a value for each row, by such a matrix.
	VectorMatrix(dst []Scalar, offsets, columns []uint32, values, x []Scalar)

	// Lanes returns the arithmetic on many elements at once.
	Lanes() *lanes.Field
	// NewDomain builds the tables for transforms of 2^logSize values: up to 128
	// bytes for each. root and shift are plain.
	NewDomain(logSize int, root, shift Scalar) *Domain
}

// element is the part of gnark-crypto's field types that the algorithms use.
type element[E any] interface {
	*E
	Add(a, b *E) *E
	Sub(a, b *E) *E
	Mul(a, b *E) *E
	Neg(a *E) *E
	Square(a *E) *E
	Sqrt(a *E) *E
	Legendre() int
	LexicographicallyLargest() bool
	Inverse(a *E) *E
	Exp(a E, k *big.Int) *E
	SetOne() *E
	IsZero() bool
}

type vector[V, E any] interface {
	*V
	Add(a, b V)
	Sub(a, b V)
	Mul(a, b V)
	ScalarMul(a V, b *E)
	InnerProduct(b V) E
}

type field[E ~[4]uint64, V ~[]E, PE element[E], PV vector[V, E]] struct {
	modulus       *big.Int
	r, one, rSq   Scalar
	lanes         *lanes.Field
	newTransforms func(encodedDomain []byte) transforms
}

func newField[E ~[4]uint64, V ~[]E, PE element[E], PV vector[V, E]](modulus *big.Int, invertAll func([]E) []E, t func([]byte) transforms) Field {
	powerOfTwo := func(n uint) Scalar {
		v := new(big.Int).Lsh(big.NewInt(1), n)
		s, _ := ScalarFromBig(v.Mod(v, modulus))
		return s
	}
	r, _ := ScalarFromBig(modulus)
	return &field[E, V, PE, PV]{
		modulus: modulus, r: r, one: powerOfTwo(256), rSq: powerOfTwo(512), newTransforms: t, lanes: lanes.NewField[E, V, PE, PV](modulus, invertAll),
	}
}

func (f *field[E, V, PE, PV]) Modulus() Scalar                  { return f.r }
func (f *field[E, V, PE, PV]) Lanes() *lanes.Field              { return f.lanes }
func (f *field[E, V, PE, PV]) One() Scalar                      { return f.one }
func (f *field[E, V, PE, PV]) ToMontgomery(plain Scalar) Scalar { return f.Mul(plain, f.rSq) }
func (f *field[E, V, PE, PV]) FromMontgomery(a Scalar) Scalar   { return f.Mul(a, Scalar{1}) }

func (f *field[E, V, PE, PV]) Random() Scalar {
	for {
		var s Scalar
		_, _ = rand.Read(bytesOf(&s)) // never fails
		s[3] >>= 8*ScalarSize - f.modulus.BitLen()
		if s.Less(f.r) {
			return s
		}
	}
}

func (f *field[E, V, PE, PV]) RootOfUnity(generator uint64, logSize int) (Scalar, bool) {
	order := new(big.Int).Sub(f.modulus, big.NewInt(1))
	if logSize < 0 || uint(logSize) > order.TrailingZeroBits() {
		return Scalar{}, false
	}
	return f.exp(f.ToMontgomery(Scalar{generator}), order.Rsh(order, uint(logSize))), true
}

func (f *field[E, V, PE, PV]) Add(a, b Scalar) Scalar {
	x := [2]E{E(a), E(b)}
	return Scalar(*PE(&x[0]).Add(&x[0], &x[1]))
}

func (f *field[E, V, PE, PV]) Sub(a, b Scalar) Scalar {
	x := [2]E{E(a), E(b)}
	return Scalar(*PE(&x[0]).Sub(&x[0], &x[1]))
}

func (f *field[E, V, PE, PV]) Mul(a, b Scalar) Scalar {
	x := [2]E{E(a), E(b)}
	return Scalar(*PE(&x[0]).Mul(&x[0], &x[1]))
}

func (f *field[E, V, PE, PV]) MulInto(dst, a, b *Scalar) {
	PE((*E)(unsafe.Pointer(dst))).Mul((*E)(unsafe.Pointer(a)), (*E)(unsafe.Pointer(b)))
}

func (f *field[E, V, PE, PV]) AddInto(dst, a, b *Scalar) {
	PE((*E)(unsafe.Pointer(dst))).Add((*E)(unsafe.Pointer(a)), (*E)(unsafe.Pointer(b)))
}

func (f *field[E, V, PE, PV]) Inverse(a Scalar) Scalar {
	x := E(a)
	return Scalar(*PE(&x).Inverse(&x))
}

func (f *field[E, V, PE, PV]) Exp(a Scalar, exponent uint64) Scalar {
	return f.exp(a, new(big.Int).SetUint64(exponent))
}

func (f *field[E, V, PE, PV]) exp(a Scalar, exponent *big.Int) Scalar {
	return Scalar(*PE(new(E)).Exp(E(a), exponent))
}
