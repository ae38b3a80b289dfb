package card

import (
	"slices"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// MaxAddends is the most that a formula has. A lane's notes hold those, or a map of the same size for each block of a recurrence.
const MaxAddends, notesBytes = 512, MaxAddends * 64

// Addend is laid out as in algebra.cuh.
type Addend struct {
	Factor           curve.Scalar
	X                cuda.Ptr
	Length, Rotation uint32
	Flags            AddendFlags
	_                [3]uint32
}

// AddendFlags say where an addend stands in its formula.
type AddendFlags uint32

// UnitFactor spares the product by the factor.
const (
	UnitFactor AddendFlags = 1 << iota
	EndsSum
	InFirstSum
	EndsProduct
)

// Algebra queues the kernels of algebra.cuh, for vectors of plain values.
type Algebra struct {
	*Kernels
	Stream *libcuda.Stream
	Notes  cuda.Ptr // the lane's
}

// Formula sets n elements to a sum of products of sums.
func (a Algebra) Formula(out cuda.Ptr, n int, addends []Addend) {
	a.Stream.CopyIn(a.Notes, arith.View[byte](addends))
	a.Stream.Launch(a.formula, cuda.Cover(n, vectorThreads), u(out), u(n), u(a.Notes), u(len(addends)))
}

// Table is a list of indices on the card, with the 2^Bits factors that their low bits pick, if there are any.
type Table struct {
	Indices, Factors cuda.Ptr
	Bits             int
}

// Gather sets n elements to those of so many values that a table picks.
func (a Algebra) Gather(out cuda.Ptr, n int, t Table, values cuda.Ptr, length int) {
	a.Stream.Launch(a.gather, cuda.Cover(n, vectorThreads), u(out), u(n), u(t.Indices), u(values), u(length), u(t.Factors), u(t.Bits))
}

// strided returns a grid whose threads have enough of n elements each to pay for their first step.
func strided(n int) cuda.Grid {
	const least, mostBlocks = 8, 1024
	return cuda.Grid{Blocks: min(cuda.Cover(n, least*vectorThreads).Blocks, mostBlocks), Threads: vectorThreads}
}

// Stretch sets element i of out to first * ratio^i, times that of in unless in is null. The products are Montgomery's.
func (a Algebra) Stretch(out, in cuda.Ptr, n int, first, ratio curve.Scalar) {
	grid := strided(n)
	stride := arith.ID(a.curve).Fr().Exp(ratio, u(grid.Blocks*grid.Threads))
	a.Stream.Launch(a.stretch, grid, slices.Concat([]uint64{u(out), u(in), u(n)}, first[:], ratio[:], stride[:])...)
}

// Invert sets out, which must not be in, to the inverses of n elements.
func (a Algebra) Invert(out, in cuda.Ptr, n int) {
	a.Stream.Launch(a.invert, strided(n), u(out), u(in), u(n))
}

// Recur runs Horner's rule at x, which is in Montgomery form, or else a running product, for which x is R². It leaves
// a map for each of so many blocks in the notes. Unless out is null, it also writes the value before each step.
func (a Algebra) Recur(out, in cuda.Ptr, n int, horner bool, x curve.Scalar) (blocks int) {
	grid := strided(n)
	grid.Blocks = min(grid.Blocks, MaxAddends)
	run := cuda.Cover(n, grid.Blocks*grid.Threads).Blocks
	leap := arith.ID(a.curve).Fr().Exp(x, u(run))
	for _, to := range slices.Compact([]cuda.Ptr{0, out}) {
		a.Stream.Launch(a.recur, grid, slices.Concat([]uint64{u(to), u(in), u(a.Notes), u(n), u(run), flag(horner)}, x[:], leap[:])...)
	}
	return grid.Blocks
}

// Evaluate waits for the value at x of the polynomial with n coefficients.
func (a Algebra) Evaluate(in cuda.Ptr, n int, x curve.Scalar) (y curve.Scalar, err error) {
	fr, maps := arith.ID(a.curve).Fr(), make([]curve.Scalar, 2*a.Recur(0, in, n, true, x))
	defer clear(maps)
	err = a.Read(maps, a.Notes)
	for m := range slices.Chunk(maps, 2) {
		y = fr.Add(fr.Mul(y, m[0]), m[1])
	}
	return y, err
}

// Read waits for a copy to the host.
func (a Algebra) Read(dst []curve.Scalar, src cuda.Ptr) error {
	a.Stream.CopyOut(arith.Bytes(dst), src)
	return a.Stream.Sync()
}
