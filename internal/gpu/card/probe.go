package card

import (
	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/internal/gpu/plan"
)

// Products queues the kernel that measures the card's ceiling: each of the
// threads, a multiple of 128, writes x y^rounds for the pair at in.
func (k *Kernels) Products(s *cuda.Stream, out, in cuda.Ptr, threads, rounds int) {
	s.Launch(k.products, cuda.Cover(threads, groupThreads), u(out), u(in), u(rounds))
}

// Windows returns the windows that an MSM would use.
func (k *Kernels) Windows(t Terms, q *Query, scratch int64) (plan.Windows, error) {
	s, _, err := k.plan(t, q, scratch)
	return s.windows, err
}
