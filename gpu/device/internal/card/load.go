package card

import (
	"context"
	"sync"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/gpu/device/internal/plan"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/logsource"
	"github.com/provegraph/provegraph/internal/schema"
)

// Load says which points to bring in, and where to.
type Load struct {
	Group        curve.Group
	Source       curve.PointSource
	First, Count int
	// The points go to Device, each followed by its shifted copies; or, if Host
	// is set, there.
	Device cuda.Ptr
	Copies int
	Host   []byte
	// Progress, if set, hears how many more points are done.
	Progress func(points int)
}

// pointsPerInversion is how many points share one inversion in normalize.
const pointsPerInversion = 32

// pointsPerCore is the fewest points that are worth waking a core for.
const pointsPerCore = 4096

// Load brings points in. The card expands those that are given as logarithms or
// are compressed, and computes the copies.
func (c *Copier) Load(ctx context.Context, k *Kernels, l Load) error {
	size, copies := k.curve.PointSize(l.Group), max(l.Copies, 1)
	if s, ok := l.Source.(interface{ Unaccelerated() curve.PointSource }); ok {
		l.Source = s.Unaccelerated()
	}
	logs, fromLogs := l.Source.(logsource.Source)
	compressed, isCompressed := l.Source.(CompressedSource)
	var table []byte
	if fromLogs && l.Count > 0 {
		table = generatorTables[groupOfCurve{k.curve, l.Group}]()
	}
	step := turnBytes / size
	if fromLogs || isCompressed || copies > 1 {
		given := max(arith.ScalarSize, size/2)
		step = int(c.staging.Size-5*arena.Alignment-int64(len(table))) / (given + size + 2*size*copies)
	}
	g := k.group(l.Group)

	return c.turns(ctx, l.Count, step, func(lo, hi int) (err error) {
		n, first := hi-lo, l.First+lo
		if l.Progress != nil {
			defer l.Progress(n)
		}
		if l.Host != nil && !fromLogs && !isCompressed {
			return readPoints(l.Source, l.Host[lo*size:hi*size], first, size)
		}
		dst := l.Device.Add(int64(lo) * int64(copies*size))
		points, carver := dst, c.staging.Carve()
		var sums cuda.Ptr
		if fromLogs || copies > 1 {
			sums = carver.Take(n*copies, 2*size)
		}
		if copies > 1 || l.Host != nil {
			points = carver.Take(n, size)
		}

		switch {
		case isCompressed:
			err = c.decompress(ctx, k.curve, l.Group, carver, points, compressed, first, n)
		case fromLogs:
			scalars, multiples := carver.Take(n, arith.ScalarSize), carver.Take(len(table), 1)
			c.stream.CopyIn(multiples, table)
			err = c.throughRing(scalars, n, arith.ScalarSize, pointsPerCore, func(cell []byte, at int) error {
				logs.ReadLogs(arith.Scalars(cell), first+at)
				return nil
			})
			c.kernel(ctx, c.stream, "expand logarithms", func() {
				c.stream.Launch(g.fromLogs, cuda.Cover(n, groupThreads), u(sums), u(scalars), u(multiples), u(n))
				g.toAffine(c.stream, points, sums, n)
			})
		default:
			c.copying(ctx, c.stream, Transfer{Content: schema.ContentKey}, schema.ToDevice, n*size, false, func() {
				err = c.throughRing(points, n, size, pointsPerCore, func(cell []byte, at int) error { return l.Source.ReadPoints(cell, first+at) })
			})
		}

		switch {
		case l.Host != nil:
			c.stream.CopyOut(l.Host[lo*size:hi*size], points)
		case copies > 1:
			c.kernel(ctx, c.stream, "precompute", func() {
				c.stream.Launch(g.shift, cuda.Cover(n, groupThreads),
					u(sums), u(points), u(n), u(copies), u(plan.Spacing(arith.ID(k.curve).ScalarBits(), copies)))
				g.toAffine(c.stream, dst, sums, n*copies)
			})
		}
		return err
	})
}

func (g *groupKernels) toAffine(s *libcuda.Stream, dst, sums cuda.Ptr, n int) {
	s.Launch(g.normalize, cuda.Cover((n+pointsPerInversion-1)/pointsPerInversion, groupThreads), u(dst), u(sums), u(n))
}

// readPoints fills dst on every processor.
func readPoints(source curve.PointSource, dst []byte, first, size int) error {
	return arith.TryParallel(len(dst)/size, pointsPerCore, func(lo, hi int) error { return source.ReadPoints(dst[lo*size:hi*size], first+lo) })
}

type groupOfCurve struct {
	curve curve.Curve
	group curve.Group
}

// generatorTables give d 256^j G at index 256 j + d, for the from_logs kernel.
var generatorTables = func() map[groupOfCurve]func() []byte {
	tables := map[groupOfCurve]func() []byte{}
	for _, c := range curve.All() {
		for _, g := range []curve.Group{curve.G1, curve.G2} {
			tables[groupOfCurve{c, g}] = sync.OnceValue(func() []byte { return generatorTable(c, g) })
		}
	}
	return tables
}()

func generatorTable(c curve.Curve, g curve.Group) []byte {
	logs := make([]curve.Scalar, 256*arith.ScalarSize)
	for i := range logs {
		j, d := i/256, uint64(i%256)
		logs[i][j/8] = d << (8 * (j % 8))
		if !logs[i].Less(arith.ID(c).Fr().Modulus()) {
			logs[i] = curve.Scalar{} // no scalar has this digit
		}
	}
	table := make([]byte, len(logs)*c.PointSize(g))
	arith.ID(c).Group(int(g)).MulGenerator(table, logs)
	return table
}
