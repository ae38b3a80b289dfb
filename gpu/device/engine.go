package device

import (
	"context"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
)

// engine is the interface behind which a card and the CPU differ. The rest of
// the package checks arguments and keeps the accounts.
type engine interface {
	kernel(p *Program) (cuda.Kernel, error)
	close() error

	// layOut decides what of r goes into room bytes of the arena. Precomputed
	// copies may grow the points to withCopies bytes.
	layOut(r *Resident, room, withCopies int64) (*layout, error)
	// load fills a replica's place in the arena.
	load(ctx context.Context, at *replica, report func(bytes int64)) (image, error)
	// readPoints fills dst with the points of source from index first on.
	readPoints(ctx context.Context, c curve.Curve, g curve.Group, source curve.PointSource, dst []byte, first int, progress func(points int)) error

	// address returns the memory of an extent of the arena.
	address(e arena.Extent) Buffer
	// scratch returns the scratch area of a slot.
	scratch(slot int) Buffer
	// holds reports whether the engine can compute on v where it lies.
	holds(v Vector) bool
	// lend returns host memory as a vector that the engine holds.
	lend(v *HostVector) (Vector, error)
	// write copies src to the start of dst, and zeroes the rest of dst.
	write(ctx context.Context, dst Vector, src *HostVector, how transfer) error
	// read copies a vector that is not in host memory to dst.
	read(ctx context.Context, dst []curve.Scalar, src Vector, how transfer) error
	// run lets enqueue put work on a slot's stream, and waits for it.
	run(ctx context.Context, slot int, name string, enqueue func(*cuda.Stream)) error
}

// transfer says how a copy is made and traced.
type transfer struct {
	direct    bool // pageable memory is left to the driver
	mutexHeld bool
}

// image is a Resident as one engine has loaded it. Its arguments have been checked.
type image interface {
	// refresh uploads everything but the points again.
	refresh(ctx context.Context) error
	// unpack expands src, which has the packing of a vector of the spec, into dst, which is not in host memory.
	unpack(ctx context.Context, dst Vector, vector int, src []byte, how transfer) error
	// compute takes each vector for the first of a stack of count. On the CPU, count is 1.
	compute(ctx context.Context, slot int, name string, count int, queue func(operations)) error
	// split also returns a range of v, perhaps empty, outside which every value is below r.
	split(ctx context.Context, slot int, v Vector, memory Buffer) (ones, rest Terms, suspect [2]int, err error)
	msm(ctx context.Context, t turn, terms Terms, sets []int) ([]curve.Point, error)
}

// operations are the methods of [Ops], with matrices and domains by index. An
// absent vector has length zero, and factors are in the form that the kernels take.
type operations interface {
	product(dst Vector, matrix int, x Vector, options ProductOptions)
	ntt(domain int, v Vector)
	inverseNTT(domain int, dst, src, times Vector, scale Scale)
	reverse(v Vector)
	combine(dst Vector, terms []Term)
	algebra
	// kept returns the first of the spec's derived vectors, as many as the device keeps.
	kept() []derived
}
