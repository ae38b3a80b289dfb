//go:build linux

package card

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/logsource"
)

// placed is a query on the card, with what gnark-crypto needs to check it.
type placed struct {
	*Query
	points    curve.Points
	variables []int
}

// place puts the points of variables from to `to` (those in keep, if given)
// on the card up to cut, and the others in pinned memory.
func (r *rig) place(g curve.Group, log func(int) scalar, from, cut, to, copies int, keep func(int) bool) placed {
	p := placed{Query: &Query{Name: "test", Group: g, Copies: copies, From: from, Cut: cut, To: to}}
	mask := make([]uint64, (to+63)/64)
	for v := from; v < to; v++ {
		if keep == nil || keep(v) {
			p.variables = append(p.variables, v)
			mask[v/64] |= 1 << (v % 64)
		}
	}
	if keep != nil {
		p.Mask = NewMask(mask)
		p.MaskPtr = r.upload(WordBytes(p.Mask.Words))
	}
	p.points = r.points(g, vector(len(p.variables), log))
	size, resident := r.curve.PointSize(g), p.Points(from, cut)
	p.Resident = r.alloc(int64(resident * copies * size))
	require.NoError(r, r.copier.Load(r.Context(), r.kernels,
		Load{Group: g, Source: p.points, Count: resident, Device: p.Resident, Copies: copies}))
	if cut < to {
		p.Host, p.HostPtr = r.pinned(p.Points(cut, to) * size)
		copy(p.Host, p.points.Data[resident*size:])
	}
	return p
}

// unpinned moves a query's streamed points to memory that the card cannot address.
func unpinned(p placed) placed {
	p.Host, p.HostPtr = slices.Clone(p.Host), 0
	return p
}

func (r *rig) want(p placed, witness []scalar) []byte {
	scalars := vector(len(p.variables), func(i int) scalar { return witness[p.variables[i]] })
	return arith.ID(r.curve).Group(int(p.Group)).MSM(p.points.Data, nil, scalars)
}

// check runs the MSMs whole, and as ones and the rest.
func (r *rig) check(turn Turn, witness []scalar, all ...placed) {
	terms := Terms{Scalars: r.upload(arith.Bytes(witness)), Variables: len(witness)}
	var queries []*Query
	for _, p := range all {
		queries = append(queries, p.Query)
	}
	msm := func(t Terms) []curve.Point {
		sums, err := r.kernels.MSM(r.Context(), turn, t, queries...)
		require.NoError(r, err)
		return sums
	}
	ones, rest, err := r.lane.Split(r.Context(), r.kernels, terms, r.alloc(SplitBytes(len(witness))))
	require.NoError(r, err)
	whole, ofOnes, ofRest := msm(terms), msm(ones), msm(rest)
	for i, p := range all {
		want := r.want(p, witness)
		require.Equal(r, want, whole[i].Bytes(), "query %d, whole", i)
		require.Equal(r, want, ofOnes[i].Add(ofRest[i]).Bytes(), "query %d, split", i)
	}
	r.kernels.forcedRuns = 4 * r.kernels.group(all[0].Group).affineWave * groupThreads
	if !cudatest.OnCard() || r.lane.Scratch.Size < 1<<30 {
		r.kernels.forcedRuns = 3 * groupThreads
	}
	defer func() { r.kernels.forcedRuns = 0 }()
	require.Equal(r, whole, msm(terms), "with affine additions")
	require.Equal(r, ofRest, msm(rest), "the rest, with affine additions")
}

// mixed is a third zeros, a third ones and a few full-size values among bytes.
func (r *rig) mixed(i int) scalar {
	switch n := r.random.IntN(24); {
	case n < 16:
		return scalar{uint64(n % 2)}
	case n < 23:
		return scalar{r.random.Uint64N(256)}
	}
	return r.uniform(i)
}

func TestMSMMatchesGnarkOnHardCases(t *testing.T) {
	eachGroup(t, func(t *testing.T, c curve.Curve, g curve.Group) {
		r := newRig(t, c, 32<<20, false)
		some, half := r.uniform(0), r.fr.Mul(r.minus(scalar{1}), r.fr.Inverse(r.fr.ToMontgomery(scalar{2})))
		edges := []scalar{half, r.fr.Add(half, scalar{1}), {0, 1}, {1, 1}, {1, 0, 0, 1}, {1 << 32}, {2}, {^uint64(0), ^uint64(0)}}
		for _, tc := range []struct {
			name         string
			n            int
			scalar, logs func(int) scalar
		}{
			{"no terms", 0, r.uniform, r.uniform},
			{"one term", 1, r.uniform, r.uniform},
			{"uniform", 37, r.uniform, r.uniform},
			{"all zeros", 70, constant(scalar{}), r.uniform},
			{"all ones", 1100, constant(scalar{1}), r.uniform},
			{"one repeated scalar", 45, constant(some), r.uniform},
			{"r-1", 45, constant(r.minus(scalar{1})), r.uniform},
			{"edges of windows and signs", len(edges), func(i int) scalar { return edges[i] }, r.uniform},
			{"one repeated point", 33, r.uniform, constant(some)},
			{"one repeated point and scalar", 256, constant(scalar{5}), constant(some)},
			{"points with their negatives", 64, constant(scalar{77}), func(i int) scalar { return []scalar{some, r.minus(some)}[i%2] }},
			{"some infinity", 90, r.mixed, func(i int) scalar { return []scalar{{}, r.uniform(i)}[i%2] }},
			{"all infinity", 20, r.uniform, constant(scalar{})},
		} {
			t.Run(tc.name, func(t *testing.T) {
				r := r.in(t)
				r.check(keep{r.lane}, vector(tc.n, tc.scalar), r.place(g, tc.logs, 0, tc.n, tc.n, 1, nil))
			})
		}
		t.Run("shifted copies", func(t *testing.T) {
			r := r.in(t)
			logs := func(i int) scalar { return []scalar{{}, r.uniform(i), some}[i%3] }
			r.check(keep{r.lane}, vector(30, r.mixed), r.place(g, logs, 0, 30, 30, 7, nil), r.place(g, logs, 2, 30, 30, 32, nil))
		})
	})
}

func TestMSMOverEveryKindOfQuery(t *testing.T) {
	const n = 3*Chunk + 77
	third := func(v int) bool { return v%3 == 1 }
	for _, scratch := range []int64{64 << 20, 2 << 20} {
		for _, eager := range []bool{false, true} {
			t.Run(fmt.Sprintf("scratch %d eager %v", scratch, eager), func(t *testing.T) {
				t.Parallel()
				r := newRig(t, curve.BN254, scratch, eager)
				g, masked := curve.G1, r.place(curve.G1, r.uniform, 0, n, n, 1, third)
				sameMask := r.place(curve.G2, r.uniform, 0, n, n, 1, third)
				sameMask.Mask = masked.Mask
				r.check(keep{r.lane}, vector(n, r.mixed),
					r.place(g, r.uniform, 0, n, n, 1, nil),
					r.place(g, r.uniform, 5, n, n, 1, nil), // shares the sort
					masked, sameMask,
					r.place(g, r.uniform, 1500, 2100, 2100, 1, nil),
					r.place(g, r.uniform, 3, Chunk, n, 1, nil),
					r.place(g, r.uniform, 3, 3, n, 1, nil),
					r.place(g, r.uniform, 0, Chunk, n, 1, third),
					unpinned(r.place(g, r.uniform, 3, Chunk, n, 1, nil)),
					unpinned(r.place(g, r.uniform, 0, 0, n, 1, third)),
					r.place(g, r.uniform, 9, 9, 9, 1, nil))
			})
		}
	}
}

// The sort spreads one bin over several tiles only past 8,192 digits.
func TestMSMWithLongBuckets(t *testing.T) {
	n := 20_000
	value := func(i int) scalar { return scalar{uint64(2 + i%3)} }
	r := newRig(t, curve.BN254, 1<<30, false)
	if cudatest.OnCard() {
		n, value = 1<<18+11, r.mixed
	}
	r.check(keep{r.lane}, vector(n, value), r.place(curve.G1, r.uniform, 0, n, n, 1, nil))
}

// pushy always wants the lane, and hands back the other of two.
type pushy struct {
	lanes  [2]*Lane
	yields int
	cancel context.CancelFunc
}

func (p *pushy) Lane() *Lane     { return p.lanes[p.yields%2] }
func (p *pushy) Contended() bool { return true }
func (p *pushy) Yield(context.Context) error {
	p.yields++
	if p.cancel != nil {
		p.cancel()
	}
	return nil
}

func TestMSMGivesWayBetweenBatches(t *testing.T) {
	const n = 3 * Chunk
	r := newRig(t, curve.BN254, 1600<<10, false)
	other, err := r.card.NewLane(r.guarded(r.lane.Scratch.Size), r.copier)
	r.keep(other.Close, err)
	turn := &pushy{lanes: [2]*Lane{r.lane, other}}
	witness, q := vector(n, r.mixed), r.place(curve.G1, r.uniform, 0, Chunk, n, 1, nil)
	r.check(turn, witness, q)
	require.GreaterOrEqual(t, turn.yields, 4)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	turn.cancel = cancel
	_, err = r.kernels.MSM(ctx, turn, Terms{Scalars: r.upload(arith.Bytes(witness)), Variables: n}, q.Query)
	require.ErrorIs(t, err, context.Canceled)
}

func TestMSMRefusesATinyScratchArea(t *testing.T) {
	r := newRig(t, curve.BN254, 4096, false)
	terms := Terms{Scalars: r.upload(arith.Bytes(vector(9, r.uniform))), Variables: 9}
	_, err := r.kernels.MSM(t.Context(), keep{r.lane}, terms, r.place(curve.G1, r.uniform, 0, 9, 9, 1, nil).Query)
	require.ErrorContains(t, err, "too small")
}

func TestLoadExpandsLogarithms(t *testing.T) {
	eachGroup(t, func(t *testing.T, c curve.Curve, g curve.Group) {
		r := newRig(t, c, 0, false)
		logs := append(vector(140, r.uniform), scalar{}, scalar{1}, r.minus(scalar{1}))
		source := logsource.New(c, g, len(logs), func(dst []scalar, first int) { copy(dst, logs[first:]) })
		want := r.points(g, logs[3:]).Data
		got, done := make([]byte, len(want)), 0
		require.NoError(t, r.copier.Load(t.Context(), r.kernels,
			Load{Group: g, Source: source, First: 3, Count: len(logs) - 3, Host: got, Progress: func(n int) { done += n }}))
		require.Equal(t, want, got)
		require.Equal(t, len(logs)-3, done)
	})
}

func TestMSMOverVectorsOfBits(t *testing.T) {
	const n, stride = 2*Chunk + 77, 320
	r := newRig(t, curve.BN254, 64<<20, false)
	third := func(v int) bool { return v%3 == 1 }
	all := []placed{
		r.place(curve.G1, r.uniform, 0, n, n, 1, nil), r.place(curve.G1, r.uniform, 5, n, n, 3, nil),
		r.place(curve.G2, r.uniform, 0, Chunk, n, 1, third), r.place(curve.G1, r.uniform, 3, 3, n, 1, nil),
	}
	all[3].HostPtr = 0
	for _, count := range []int{1, 3, libcuda.MaxBitVectors} {
		bits := make([]byte, count*stride)
		for i := range bits {
			bits[i] = byte(r.random.Uint32())
		}
		r.kernels.forcedRuns = count / 3 * groupThreads
		terms := Terms{Scalars: r.upload(bits), Variables: n, BitVectors: count, BitStride: stride}
		sums, err := r.kernels.MSM(t.Context(), keep{r.lane}, terms, all[0].Query, all[1].Query, all[2].Query, all[3].Query)
		require.NoError(t, err)
		require.Len(t, sums, count*len(all))
		for i, sum := range sums {
			witness := vector(n, func(v int) scalar { return scalar{uint64(bits[i/len(all)*stride+v/8] >> (v % 8) & 1)} })
			require.Equal(t, r.want(all[i%len(all)], witness), sum.Bytes(), "sum %d of %d vectors", i, count)
		}
	}
}
