package device

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/gpu/device/internal/cpu"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/units"
)

// cpuEngine is the engine of the CPU. It has no arena and no scratch areas, so
// every vector is host memory.
type cpuEngine struct{}

func newCPU(slots int) *Device {
	sizes := slices.Repeat([]int{whole}, cmp.Or(slots, 2))
	if slots == 0 {
		sizes = append(sizes, slices.Repeat([]int{quarters}, max(runtime.GOMAXPROCS(0), 2))...)
	}
	return newDevice(cpuEngine{}, nil, 0, sizes)
}

func (cpuEngine) kernel(*Program) (cuda.Kernel, error) { return 0, ErrNeedsCard }
func (cpuEngine) close() error                         { return nil }
func (cpuEngine) address(arena.Extent) Buffer          { return Buffer{} }
func (cpuEngine) scratch(int) Buffer                   { return Buffer{} }
func (cpuEngine) holds(v Vector) bool                  { return v.Host != nil }

func (cpuEngine) run(context.Context, int, string, func(*cuda.Stream)) error   { return ErrNeedsCard }
func (cpuEngine) read(context.Context, []curve.Scalar, Vector, transfer) error { return ErrNeedsCard }

func (cpuEngine) lend(v *HostVector) (Vector, error) { return VectorOf(v.Values), nil }

func (cpuEngine) write(_ context.Context, dst Vector, src *HostVector, _ transfer) error {
	if !sameMemory(dst.Host, src.Values) {
		hostmem.Copy(arith.Bytes(dst.Host), arith.Bytes(src.Values))
	}
	clear(dst.Host[len(src.Values):])
	return nil
}

func (cpuEngine) readPoints(_ context.Context, _ curve.Curve, _ curve.Group, source curve.PointSource, dst []byte, first int, _ func(int)) error {
	return source.ReadPoints(dst, first)
}

func (cpuEngine) layOut(r *Resident, _, _ int64) (*layout, error) {
	if slices.ContainsFunc(r.spec.Vectors, func(v VectorSpec) bool { return v.Packed }) {
		return nil, fmt.Errorf("keeping a vector packed: %w", ErrNeedsCard)
	}
	item, points := r.spec.hostBytes()
	largest, err := r.backend.makeRoomOnHost(item, points)
	if err != nil {
		return nil, err
	}
	pool := r.backend.host.Stats()
	if item+points > pool.Size {
		return nil, fmt.Errorf("one job %w: it needs %s of host memory, and there is %s",
			graph.ErrNeverFits, units.Bytes(item+points), units.Bytes(pool.Size))
	}
	l := emptyLayout(&r.spec)
	l.hostBytes = item
	if r.backend.options.OneShot == nil {
		l.keepDerived((pool.Size - pool.Used - points - 2*largest) / 4)
	}
	return l, nil
}

func (cpuEngine) load(ctx context.Context, at *replica, _ func(int64)) (image, error) {
	r := at.resident
	for i := range r.spec.Points {
		if _, err := r.points(i); err != nil {
			return nil, err
		}
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
	}
	im := &cpuImage{resident: r, fr: arith.ID(r.spec.Curve).Fr()}
	for _, d := range r.spec.Domains {
		im.domains = append(im.domains, im.fr.NewDomain(d.LogSize, d.Root, d.Shift))
	}
	return im, r.deriveOnHost(at.layout)
}

// cpuImage is a Resident on the CPU. Its operations run at once.
type cpuImage struct {
	resident *Resident
	fr       arith.Field
	domains  []*arith.Domain
}

func (*cpuImage) refresh(context.Context) error { return nil }

func (*cpuImage) unpack(context.Context, Vector, int, []byte, transfer) error { return ErrNeedsCard }

func (*cpuImage) split(_ context.Context, _ int, v Vector, _ Buffer) (ones, rest Terms, suspect [2]int, err error) {
	ones, rest = SplitOnHost(v.Host)
	return ones, rest, [2]int{0, v.Len}, nil
}

func (im *cpuImage) msm(ctx context.Context, _ turn, terms Terms, sets []int) ([]curve.Point, error) {
	return im.resident.msmOnHost(ctx, terms, sets)
}

func (im *cpuImage) compute(_ context.Context, _ int, _ string, _ int, queue func(operations)) error {
	queue(im)
	return nil
}

func (im *cpuImage) product(dst Vector, matrix int, x Vector, options ProductOptions) {
	if options&WithoutConstant != 0 { // other stages may be reading x
		x = VectorOf(append([]curve.Scalar{{}}, x.Host[1:]...))
		defer clear(x.Host)
	}
	if options&Multiply != 0 {
		factors := slices.Clone(dst.Host)
		defer clear(factors)
		defer im.fr.MulVector(dst.Host, dst.Host, factors)
	}
	if m := im.resident.spec.Matrices[matrix]; m.Tiled != nil {
		cpu.TiledProduct(im.fr, dst.Host, m.Tiled, x.Host)
	} else {
		im.fr.MatrixVector(dst.Host, m.Matrix.Offsets, m.Matrix.Columns, m.Matrix.Values, x.Host)
	}
}

func (im *cpuImage) ntt(domain int, v Vector) { im.domains[domain].Evaluate(v.Host) }

func (im *cpuImage) inverseNTT(domain int, dst, src, times Vector, scale Scale) {
	switch {
	case times.Len > 0:
		im.fr.MulVector(dst.Host, src.Host, times.Host)
	case !sameMemory(dst.Host, src.Host):
		hostmem.Copy(arith.Bytes(dst.Host), arith.Bytes(src.Host))
	}
	im.domains[domain].Interpolate(dst.Host, scale == FromCoset)
	switch scale {
	case ToCoset:
		im.domains[domain].Shift(dst.Host)
	case Derivative:
		im.domains[domain].Derive(dst.Host)
	case Unscaled:
		im.fr.ScaleVector(dst.Host, dst.Host, im.fr.ToMontgomery(curve.Scalar{uint64(dst.Len)}))
	}
}

func (*cpuImage) reverse(v Vector) { arith.BitReverse(v.Host) }
