package layout

import (
	"runtime"
	"time"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/lanes"
)

// IsBrief reports whether the CPU would end a proof before a card had started, if its MSMs have so many terms of full size. On one
// processor of an H100's host, a term and its transforms cost about 0.2 µs for each byte of a point of G1, and a quarter of that with AVX-512 IFMA.
func IsBrief(c curve.Curve, terms int) bool {
	const cardStart = 350 * time.Millisecond
	each := time.Duration(c.PointSize(curve.G1)) * 200 * time.Nanosecond
	if lanes.HasIFMA {
		each /= 4
	}
	return time.Duration(terms)*each/time.Duration(runtime.GOMAXPROCS(0)) < cardStart
}
