package groth16

import (
	"fmt"
	"io"

	"github.com/provegraph/provegraph/curve"
)

// ProvingKey is a proving key of any family. It is read-only once built, and
// then safe for concurrent use.
//
// Variable 0 is the constant one, variables 1 to Public are the public values,
// and the rest are private.
type ProvingKey struct {
	Curve     curve.Curve
	Variables int // with the constant one
	Public    int // without it
	Domain    curve.Domain
	Form      QuotientForm

	Alpha1, Beta1, Delta1 curve.Point // in G1
	Beta2, Delta2         curve.Point // in G2

	// The points that the witness multiplies. B2 is in G2 and the others in
	// G1. L covers only private variables, unless the key is prepared.
	A, B1, B2, L Query
	// H holds the points of G1 that the quotient multiplies.
	H curve.PointSource
	// WithConstant says whether the form [PreparedRows] takes a, and b, with the constant one's terms.
	WithConstant [2]bool

	// MatrixA and MatrixB give the two sides of each constraint. They are nil
	// when the family's keys have no matrices.
	MatrixA, MatrixB *curve.Matrix
	// TiledA and TiledB take their place for a circuit that repeats a template.
	TiledA, TiledB *curve.TiledMatrix
	// MatrixC or TiledC, if one is set, gives the product of each constraint. Only the
	// preparation of a key reads it.
	MatrixC *curve.Matrix
	TiledC  *curve.TiledMatrix
	// Packing, if it is set, is a compact form in which a witness may be given.
	Packing *curve.Packing

	// VerifyingKey is nil when the family keeps it elsewhere and none was given.
	VerifyingKey *VerifyingKey

	// Backing is what the points live in, such as a mapped file, or nil.
	Backing io.Closer
}

// HasMatrices reports whether the key can give a and b from a witness.
func (k *ProvingKey) HasMatrices() bool { return k.MatrixA != nil || k.TiledA != nil }

// Close releases the key's Backing. The key's points must not be used after it.
func (k *ProvingKey) Close() error {
	if k.Backing == nil {
		return nil
	}
	return k.Backing.Close()
}

// WithoutB1 returns the key without its points for B in G1. They serve only to blind a proof,
// and [Assemble] can do without them.
func (k ProvingKey) WithoutB1() *ProvingKey {
	k.B1 = Query{Points: curve.Points{Curve: k.Curve, Group: curve.G1}}
	return &k
}

// HasB1 reports whether the key has its points for B in G1.
func (k *ProvingKey) HasB1() bool { return k.B1.Points.Len() > 0 || k.B2.Points.Len() == 0 }

// Query is a list of points, each of which belongs to a variable.
//
// With a nil Mask, point i belongs to variable First+i. Otherwise First is 0,
// and the points belong in order to the variables whose bit is set: variable v
// has bit v%64 of Mask[v/64].
type Query struct {
	Points curve.PointSource
	First  int
	Mask   []uint64
}

// QuotientForm says which scalars multiply a key's H points.
type QuotientForm uint8

const (
	// CosetValues is circom's form: the n values of a*b - c at Shift * Root^i.
	CosetValues QuotientForm = iota
	// Coefficients is bellman's form: the n-1 coefficients of
	// (a*b - c) / (x^n - 1), lowest first.
	Coefficients
	// ReversedCoefficients is gnark's form: the same n-1 coefficients, in the
	// bit-reversed order of n indices.
	ReversedCoefficients
	// PreparedRows is the form of a key with prepared points: a scalar for each
	// row, or two, many of which are zero. Package internal/prepared defines them.
	PreparedRows
)

// String names the form in words.
func (f QuotientForm) String() string {
	if f > PreparedRows {
		return fmt.Sprintf("form %d", uint8(f))
	}
	return [...]string{"coset values", "coefficients", "bit-reversed coefficients", "prepared rows"}[f]
}

// VerifyingKey is what a verifier needs.
type VerifyingKey struct {
	Curve                 curve.Curve
	Alpha1                curve.Point
	Beta2, Gamma2, Delta2 curve.Point
	// IC has a point of G1 for the constant one, then one for each public value.
	IC curve.Points
	// Development says that the key is known to come from one party, and from no ceremony.
	Development bool
}
