//go:build linux

package card

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/standin"
)

type scalar = curve.Scalar

// rig is a card on which every buffer is an allocation of its own.
type rig struct {
	*testing.T
	curve   curve.Curve
	fr      arith.Field
	card    *Card
	kernels *Kernels
	copier  *Copier
	lane    *Lane
	random  *rand.Rand
}

func newRig(t *testing.T, c curve.Curve, scratch int64, eager bool) *rig {
	driver, err := libcuda.Load(standin.Driver(t, standin.Config{Memory: 1 << 30, Eager: eager}))
	require.NoError(t, err)
	r := &rig{T: t, curve: c, fr: arith.ID(c).Fr(), random: rand.New(rand.NewPCG(uint64(c), 7))}
	r.card, err = Open(driver, 0)
	r.keep(r.card.Close, err)
	r.kernels, err = r.card.Kernels(c)
	require.NoError(t, err)
	r.copier, err = r.card.NewCopier(r.guarded(MinStaging))
	r.keep(r.copier.Close, err)
	r.lane, err = r.card.NewLane(r.guarded(scratch), r.copier)
	r.keep(r.lane.Close, err)
	return r
}

// in returns the rig for use in a subtest.
func (r *rig) in(t *testing.T) *rig {
	sub := *r
	sub.T = t
	return &sub
}

func (r *rig) keep(closer func() error, err error) {
	require.NoError(r, err)
	r.Cleanup(func() { require.NoError(r, closer()) })
}

func (r *rig) alloc(size int64) cuda.Ptr {
	p, err := r.card.Context.Alloc(max(size, 1))
	r.keep(func() error { return r.card.Context.Free(p) }, err)
	return p
}

func (r *rig) guarded(size int64) Region {
	buffers := map[[2]int64]cuda.Ptr{}
	return Region{Size: size, Guard: func(offset, bytes int64) cuda.Ptr {
		require.LessOrEqual(r, offset+bytes, size)
		key := [2]int64{offset, bytes}
		if buffers[key] == 0 {
			buffers[key] = r.alloc(bytes)
		}
		return buffers[key]
	}}
}

func (r *rig) upload(data []byte) cuda.Ptr {
	p := r.alloc(int64(len(data)))
	require.NoError(r, r.copier.Upload(r.Context(), Transfer{}, p, data, false))
	return p
}

func (r *rig) download(p cuda.Ptr, size int) []byte {
	data := make([]byte, size)
	require.NoError(r, r.copier.Download(r.Context(), Transfer{}, data, p))
	return data
}

func (r *rig) pinned(size int) ([]byte, cuda.Ptr) {
	memory, err := hostmem.Map(int64(size))
	r.keep(func() error { return hostmem.Unmap(memory) }, err)
	r.keep(func() error { return r.card.Context.Unregister(memory) }, r.card.Context.Register(memory))
	p, ok := r.card.Context.Pinned(memory)
	require.True(r, ok)
	return memory, p
}

func (r *rig) uniform(int) scalar {
	for {
		s := scalar{r.random.Uint64(), r.random.Uint64(), r.random.Uint64(), r.random.Uint64() >> 1}
		if s.Less(r.fr.Modulus()) {
			return s
		}
	}
}

func (r *rig) minus(s scalar) scalar { return r.fr.Sub(scalar{}, s) }

func vector(n int, at func(i int) scalar) []scalar {
	v := make([]scalar, n)
	for i := range v {
		v[i] = at(i)
	}
	return v
}

func constant(s scalar) func(int) scalar { return func(int) scalar { return s } }

func (r *rig) points(g curve.Group, logs []scalar) curve.Points {
	p := curve.Points{Curve: r.curve, Group: g, Data: make([]byte, len(logs)*r.curve.PointSize(g))}
	arith.ID(r.curve).Group(int(g)).MulGenerator(p.Data, logs)
	return p
}

func eachGroup(t *testing.T, test func(t *testing.T, c curve.Curve, g curve.Group)) {
	for _, c := range curve.All() {
		for _, g := range []curve.Group{curve.G1, curve.G2} {
			t.Run(c.String()+" "+g.String(), func(t *testing.T) {
				t.Parallel()
				test(t, c, g)
			})
		}
	}
}

// keep is a turn on a lane that is never given up.
type keep struct{ lane *Lane }

func (k keep) Lane() *Lane               { return k.lane }
func (keep) Contended() bool             { return false }
func (keep) Yield(context.Context) error { return nil }
