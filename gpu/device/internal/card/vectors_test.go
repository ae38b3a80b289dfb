//go:build linux

package card

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
)

func (r *rig) run(enqueue func(*libcuda.Stream)) {
	require.NoError(r, r.lane.Run(r.Context(), "test", enqueue))
}

func (r *rig) requireHolds(want []scalar, at cuda.Ptr) {
	r.Helper()
	require.True(r, slices.Equal(want, arith.Scalars(r.download(at, len(want)*arith.ScalarSize))))
}

func (r *rig) extreme(i int) scalar {
	return []scalar{r.minus(scalar{1}), {}, {1}, r.uniform(i)}[r.random.IntN(4)]
}

// checkTransforms compares a round trip at each scale with the CPU's.
func (r *rig) checkTransforms(logSize int, passes []pass) {
	root, _ := r.fr.RootOfUnity(5, logSize)
	domain := curve.Domain{LogSize: logSize, Root: r.fr.FromMontgomery(root), Shift: scalar{7}}
	d, reference := NewDomain(r.curve, domain), r.fr.NewDomain(logSize, domain.Root, domain.Shift)
	if passes != nil {
		require.Equal(r, passes[0], d.passes[0], "the tables depend on the first pass")
		d.passes = passes
	}
	t := Transforms{d, r.kernels, r.upload(arith.Bytes(d.Table)), 1}
	a, b := vector(1<<logSize, r.uniform), vector(1<<logSize, r.extreme)
	src, by, dst := r.upload(arith.Bytes(a)), r.upload(arith.Bytes(b)), r.alloc(arith.ScalarSize<<logSize)
	for scale := range Derivative + 1 {
		want, times := slices.Clone(a), cuda.Ptr(0)
		if scale%2 == 0 {
			r.fr.MulVector(want, a, b)
			times = by
		}
		switch reference.Interpolate(want, scale == FromCoset); scale {
		case ToCoset:
			reference.Shift(want)
		case Derivative:
			reference.Derive(want)
		case Unscaled:
			r.fr.ScaleVector(want, want, r.fr.ToMontgomery(scalar{1 << logSize}))
		}
		r.run(func(s *libcuda.Stream) { t.Inverse(s, dst, src, times, scale) })
		r.requireHolds(want, dst)
		reference.Evaluate(want)
		r.run(func(s *libcuda.Stream) { t.Forward(s, dst) })
		r.requireHolds(want, dst)
	}
	arith.BitReverse(a)
	r.run(func(s *libcuda.Stream) { r.kernels.Reverse(s, src, logSize, 1) })
	r.requireHolds(a, src)
}

func TestTransformsMatchTheCPU(t *testing.T) {
	sizes := []int{0, 1, 2, 5, 8, 10, 11, 13}
	if cudatest.OnCard() {
		sizes = append(sizes, 18, 19, 20)
	}
	for _, c := range curve.All() {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c, 0, false)
			for _, logSize := range sizes {
				t.Run(fmt.Sprintf("2^%d", logSize), func(t *testing.T) { r.in(t).checkTransforms(logSize, nil) })
			}
			t.Run("in three passes", func(t *testing.T) { r.in(t).checkTransforms(12, []pass{{6, 6}, {3, 3}, {0, 3}}) })
		})
	}
}

func TestCombineMatchesTheCPU(t *testing.T) {
	const n = 300
	for _, c := range curve.All() {
		r := newRig(t, c, 0, false)
		x, y, z, j, k := vector(n, r.extreme), vector(n, r.extreme), vector(n, r.uniform), r.uniform(0), r.minus(scalar{1})
		px, py, pz := r.upload(arith.Bytes(x)), r.upload(arith.Bytes(y)), r.upload(arith.Bytes(z))
		out := r.alloc(n * arith.ScalarSize)
		r.run(func(s *libcuda.Stream) { r.kernels.Combine(s, out, n, Term{j, px, 0}, Term{}) })
		r.requireHolds(vector(n, func(i int) scalar { return r.fr.Mul(j, x[i]) }), out)
		r.run(func(s *libcuda.Stream) { r.kernels.Combine(s, px, n, Term{j, px, py}, Term{k, pz, px}) })
		r.requireHolds(vector(n, func(i int) scalar { return r.fr.Mul(x[i], r.fr.Add(r.fr.Mul(j, y[i]), r.fr.Mul(k, z[i]))) }), px)
	}
}

func TestProductMatchesTheCPU(t *testing.T) {
	const n, variables = 16, 50
	for _, c := range curve.All() {
		r := newRig(t, c, 0, false)
		witness := vector(variables, r.mixed)
		for _, lengths := range [][]int{{1, 0, longestShortRow, longestShortRow + 1, 3, 500, 0}, {2, 2, 1, 1, 1, 1, 1, 1, 1}} {
			m := &curve.Matrix{Offsets: []uint32{0}}
			for _, length := range lengths {
				for range length {
					m.Columns, m.Values = append(m.Columns, r.random.Uint32N(variables)), append(m.Values, r.uniform(0))
				}
				m.Offsets = append(m.Offsets, uint32(len(m.Columns)))
			}
			long := LongRows(m)
			placed := Matrix{
				r.upload(WordBytes(m.Offsets)), r.upload(WordBytes(m.Columns)), r.upload(arith.Bytes(m.Values)),
				m.Rows(), r.upload(WordBytes(long)), len(long),
			}
			x, out, want := r.upload(arith.Bytes(witness)), r.alloc(n*arith.ScalarSize), make([]scalar, n)
			r.run(func(s *libcuda.Stream) { r.kernels.Product(s, out, n, placed, Stacked{Ptr: x, Count: 1}, 0) })
			r.fr.MatrixVector(want, m.Offsets, m.Columns, m.Values, witness)
			r.requireHolds(want, out)
		}
	}
}
