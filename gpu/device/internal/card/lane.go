package card

import (
	"context"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/plan"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/schema"
)

// resultBytes holds the split's counts for libcuda.MaxLen, or many MSMs' sums.
const resultBytes = 4 << 20

// MaxStacked returns how many vectors' MSMs over all the queries a lane has room for the results of.
func MaxStacked(c curve.Curve, queries []Query) int {
	each := 1
	for _, q := range queries {
		each += plan.Spacing(arith.ID(c).ScalarBits(), max(q.Copies, 1)) * 2 * c.PointSize(q.Group)
	}
	return resultBytes / each
}

// Lane is what one slot of the GPU mutex owns: a scratch area and streams.
// Every method waits for its work, so nothing is queued between calls.
type Lane struct {
	queue
	Scratch Region
	Notes   cuda.Ptr // for [Algebra]
	copier  *Copier  // brings streamed points that are not pinned

	// main does the arithmetic, while ahead fetches and sorts the next batch.
	main, ahead *libcuda.Stream
	results     int // bytes of pinned memory that queued downloads will fill
}

// NewLane makes a lane that works in scratch.
func (c *Card) NewLane(scratch Region, copier *Copier) (*Lane, error) {
	l := &Lane{Scratch: scratch, copier: copier}
	if err := l.open(c, []bool{false, true}, 2, resultBytes); err != nil {
		return nil, err
	}
	l.main, l.ahead = l.streams[0], l.streams[1]
	return l, nil
}

// Run calls enqueue, waits for what it queued, and traces that as a kernel.
func (l *Lane) Run(ctx context.Context, name string, enqueue func(*libcuda.Stream)) (err error) {
	defer l.finish(&err)
	l.kernel(ctx, l.main, name, func() { enqueue(l.main) })
	return nil
}

// finish is deferred by every method: even after a panic, memory must not go
// back while the card works on it.
func (l *Lane) finish(err *error) {
	l.results = 0
	if failure := l.sync(); *err == nil {
		*err = failure
	}
}

// download queues a copy of a result. The bytes are valid from the next sync
// until the next download.
func (l *Lane) download(ctx context.Context, src cuda.Ptr, size int) []byte {
	dst := l.pinned[l.results : l.results+size]
	l.results += size
	l.copying(ctx, l.main, Transfer{schema.ContentResult, true}, schema.ToHost, size, true, func() { l.main.CopyOut(dst, src) })
	return dst
}
