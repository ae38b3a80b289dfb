//go:build linux

package device_test

import (
	"context"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/workload"
)

// These tests use the device alone, and check it against math/big.

// numbers is plain arithmetic in a curve's scalar field.
type numbers struct {
	curve.Curve
	random *rand.Rand
}

func (f numbers) draw(n int) (v []curve.Scalar) {
	for range n {
		full := curve.Scalar{f.random.Uint64(), f.random.Uint64(), f.random.Uint64(), f.random.Uint64()}.Big()
		v = append(v, f.ScalarFromBig([]*big.Int{big.NewInt(0), big.NewInt(1), big.NewInt(-1), full, full}[f.random.IntN(5)]))
	}
	return v
}

func (f numbers) mul(x, y curve.Scalar) curve.Scalar {
	return f.ScalarFromBig(new(big.Int).Mul(x.Big(), y.Big()))
}
func (f numbers) add(x, y curve.Scalar) curve.Scalar {
	return f.ScalarFromBig(new(big.Int).Add(x.Big(), y.Big()))
}

func (f numbers) montgomery(x curve.Scalar) curve.Scalar {
	return f.ScalarFromBig(new(big.Int).Lsh(x.Big(), 256))
}

// values evaluates a polynomial at first * root^i.
func (f numbers) values(p []curve.Scalar, first, root curve.Scalar) []curve.Scalar {
	values := make([]curve.Scalar, len(p))
	for i := range values {
		for _, c := range slices.Backward(p) {
			values[i] = f.add(f.mul(values[i], first), c)
		}
		first = f.mul(first, root)
	}
	return values
}

func (f numbers) domain(logSize int) curve.Domain {
	exponent := new(big.Int).Rsh(f.Modulus(), uint(logSize))
	return curve.Domain{LogSize: logSize, Root: f.ScalarFromBig(new(big.Int).Exp(big.NewInt(5), exponent, f.Modulus())), Shift: curve.Scalar{7}}
}

func (f numbers) points(g curve.Group, logs []curve.Scalar) curve.Points {
	p := curve.Points{Curve: f.Curve, Group: g}
	for _, log := range logs {
		p.Data = append(p.Data, f.Generator(g).Mul(log).Bytes()...)
	}
	return p
}

// bench is a slot, with checks that end the test.
type bench struct {
	*device.Slot
	t *testing.T
}

func (b bench) fill(name string, values []curve.Scalar) device.Vector {
	v := must(b.Vector(name))
	require.NoError(b.t, b.Write(b.t.Context(), v, values))
	return v
}

func (b bench) compute(queue func(*device.Ops)) {
	require.NoError(b.t, b.Compute(b.t.Context(), "test", queue))
}

func (b bench) holds(want []curve.Scalar, v device.Vector) {
	b.t.Helper()
	assert.True(b.t, slices.Equal(want, must(b.Read(b.t.Context(), v))))
}

// onEach runs a test with a slot of the CPU and of a card, on every curve.
func onEach(t *testing.T, prepare func(f numbers) (device.Spec, func(b bench))) {
	t.Parallel()
	for _, c := range curve.All() {
		eachDevice(t, c.String(), func(t *testing.T, options device.Options) { withSlot(t, options, c, prepare) })
	}
}

func withSlot(t *testing.T, options device.Options, c curve.Curve, prepare func(f numbers) (device.Spec, func(b bench))) {
	spec, test := prepare(numbers{c, rand.New(rand.NewPCG(1, 2))})
	spec.Curve = c
	resident, err := newRig(t, options, 0).Load(t.Context(), spec, nil)
	require.NoError(t, err)
	require.NoError(t, resident.Do(t.Context(), "test", func(_ context.Context, slot *device.Slot) error {
		test(bench{slot, t})
		return nil
	}))
}

func vectors(n int, names ...string) (specs []device.VectorSpec) {
	for _, name := range names {
		specs = append(specs, device.VectorSpec{Name: name, Len: n, Split: true})
	}
	return specs
}

func each(n int, at func(i int) curve.Scalar) []curve.Scalar {
	v := make([]curve.Scalar, n)
	workload.Fill(v, 0, at)
	return v
}

func TestTransforms(t *testing.T) {
	onEach(t, func(f numbers) (device.Spec, func(bench)) {
		const n = 32
		d, p := f.domain(5), f.draw(n)
		onDomain, onCoset := f.values(p, curve.Scalar{1}, d.Root), f.values(p, d.Shift, d.Root)
		spec := device.Spec{Domains: []curve.Domain{f.domain(2), d}, Vectors: vectors(n, "x", "y")}
		return spec, func(b bench) {
			x, y := b.fill("x", p), must(b.Vector("y"))
			b.compute(func(ops *device.Ops) { ops.Reverse(x); ops.NTT(d, x) })
			b.holds(onDomain, x)
			b.compute(func(ops *device.Ops) { ops.InverseNTT(d, y, x, device.Inverse{}); ops.Reverse(y) })
			b.holds(p, y)
			b.compute(func(ops *device.Ops) { ops.InverseNTT(d, y, x, device.Inverse{Scale: device.Unscaled}); ops.Reverse(y) })
			b.holds(each(n, func(i int) curve.Scalar { return f.mul(p[i], curve.Scalar{n}) }), y)
			b.compute(func(ops *device.Ops) { ops.InverseNTT(d, x, x, device.Inverse{Scale: device.ToCoset}); ops.NTT(d, x) })
			b.holds(onCoset, x)

			y = b.fill("y", slices.Repeat([]curve.Scalar{f.montgomery(curve.Scalar{3})}, n))
			b.compute(func(ops *device.Ops) {
				ops.InverseNTT(d, y, x, device.Inverse{Scale: device.FromCoset, Times: y})
				ops.Reverse(y)
			})
			b.holds(each(n, func(i int) curve.Scalar { return f.mul(p[i], curve.Scalar{3}) }), y)
		}
	})
}

func TestCombine(t *testing.T) {
	onEach(t, func(f numbers) (device.Spec, func(bench)) {
		const n = 1500
		p, q, j, k := f.draw(n), f.draw(n), curve.Scalar{9, 9, 9}, f.ScalarFromBig(big.NewInt(-2))
		spec := device.Spec{Vectors: append(vectors(n, "x", "y"), device.VectorSpec{Name: "t", Len: n, Use: device.Temporary})}
		return spec, func(b bench) {
			x, y, temporary := b.fill("x", p), b.fill("y", q), must(b.Vector("t"))
			b.compute(func(ops *device.Ops) {
				ops.Combine(temporary, device.ToMontgomery, device.Term{Factor: curve.Scalar{1}, X: y})
				ops.Combine(x, device.SameForm, device.Term{Factor: j, X: x, Y: temporary}, device.Term{Factor: k, X: x})
				ops.Combine(y, device.ToPlain, device.Term{Factor: k, X: temporary})
			})
			b.holds(each(n, func(i int) curve.Scalar { return f.mul(p[i], f.add(f.mul(j, q[i]), k)) }), x)
			b.holds(each(n, func(i int) curve.Scalar { return f.mul(k, q[i]) }), y)
		}
	})
}

func TestSparseProduct(t *testing.T) {
	onEach(t, func(f numbers) (device.Spec, func(bench)) {
		values, entries := f.draw(6), []curve.Scalar{{2}, {3}, {4}}
		m := &curve.Matrix{Offsets: []uint32{0, 2, 2, 3}, Columns: []uint32{5, 1, 3}, Values: each(3, func(i int) curve.Scalar { return f.montgomery(f.montgomery(entries[i])) })}
		spec := device.Spec{Matrices: []device.Matrix{{Name: "m", Matrix: m, Vector: "x"}}, Vectors: vectors(6, "x", "y")}
		return spec, func(b bench) {
			x, y := b.fill("x", values), b.fill("y", values).Slice(0, 4)
			b.compute(func(ops *device.Ops) { ops.Product(y, "m", x) })
			first := f.add(f.mul(entries[0], values[5]), f.mul(entries[1], values[1]))
			b.holds([]curve.Scalar{f.montgomery(first), {}, f.montgomery(f.mul(entries[2], values[3])), {}}, y)
		}
	})
}

func TestMSM(t *testing.T) {
	onEach(t, func(f numbers) (device.Spec, func(bench)) {
		const n = 20
		values, logs := f.draw(n), f.draw(n)
		expected := func(g curve.Group, element func(point int) int, points int) curve.Point {
			var sum curve.Scalar
			for i := range points {
				sum = f.add(sum, f.mul(logs[i], values[element(i)]))
			}
			return f.Generator(g).Mul(sum)
		}
		spec := device.Spec{NoCopies: true, Vectors: vectors(n, "x"), Points: []device.PointSet{
			{Name: "all", Group: curve.G1, Source: f.points(curve.G1, logs), Vector: "x", Sparse: true},
			{Name: "late", Group: curve.G2, Source: f.points(curve.G2, logs[:5]), First: 12, Vector: "x"},
			{Name: "odd", Group: curve.G1, Source: f.points(curve.G1, logs[:10]), Mask: []uint64{0xaaaaa}, Vector: "x"},
		}}
		want := []curve.Point{
			expected(curve.G1, func(i int) int { return i }, n),
			expected(curve.G2, func(i int) int { return 12 + i }, 5),
			expected(curve.G1, func(i int) int { return 2*i + 1 }, 10),
		}
		return spec, func(b bench) {
			ctx, sets := b.t.Context(), []string{"all", "late", "odd"}
			x := must(b.Place(ctx, "x", device.VectorOf(values)))
			assert.Equal(b.t, want, must(b.MSM(ctx, device.Terms{Scalars: x}, sets...)))
			assert.Equal(b.t, want, must(b.Resident().MSMOnHost(ctx, device.Terms{Scalars: device.VectorOf(values)}, sets...)))
			assert.Equal(b.t, want[0], must(device.HostMSM(ctx, f.points(curve.G1, logs), values)))

			ones, rest, err := b.Split(ctx, "x", x)
			require.NoError(b.t, err)
			require.Positive(b.t, min(ones.Count(), rest.Count(), n-ones.Count()-rest.Count()))
			ofOnes, ofRest := must(b.MSM(ctx, ones, sets...)), must(b.MSM(ctx, rest, sets...))
			for i := range want {
				assert.Equal(b.t, want[i], ofOnes[i].Add(ofRest[i]))
			}

			tooLarge := slices.Clone(values)
			tooLarge[11] = curve.Scalar{3: 1 << 63}
			_, _, err = b.Split(ctx, "x", b.fill("x", tooLarge))
			assert.ErrorIs(b.t, err, device.ErrRange)
			assert.ErrorContains(b.t, err, "value 11 ")
		}
	})
}

func TestAReadOnlyVectorKeepsItsValues(t *testing.T) {
	onEach(t, func(f numbers) (device.Spec, func(bench)) {
		first, second := f.draw(8), f.draw(8)
		spec := device.Spec{Vectors: append(vectors(8, "y"), device.VectorSpec{Name: "x", Len: 8, Use: device.ReadOnly})}
		return spec, func(b bench) {
			ctx, y := b.t.Context(), must(b.Vector("y"))
			onDevice := func(want []curve.Scalar, v device.Vector) {
				b.compute(func(ops *device.Ops) {
					ops.Combine(y.Slice(0, v.Len), device.SameForm, device.Term{Factor: curve.Scalar{1}, X: v})
				})
				b.holds(want, y.Slice(0, v.Len))
			}
			x := must(b.Upload(ctx, "x", b.Borrow(first), device.UploadOptions{}))
			onDevice(second, must(b.Place(ctx, "x", device.VectorOf(second))))
			swapped := x.Slice(3, 8)
			swapped.Host = second[:5]
			onDevice(second[:5], must(b.Place(ctx, "x", swapped)))
			assert.Equal(b.t, x.Slice(3, 8).Device, must(b.Place(ctx, "x", x.Slice(3, 8))).Device, "an unchanged slice is not copied")
			onDevice(first, x)
			onDevice(first, must(b.Vector("x")))
			x.Len = 2
			b.holds(first[:2], x)
		}
	})
}

func TestMisuseIsAnError(t *testing.T) {
	onEach(t, func(f numbers) (device.Spec, func(bench)) {
		d := f.domain(2)
		spec := device.Spec{
			Domains: []curve.Domain{d}, Vectors: append(vectors(4, "x"), device.VectorSpec{Name: "y", Len: 4}, device.VectorSpec{Name: "t", Len: 4, Use: device.Temporary}),
			Points:   []device.PointSet{{Name: "p", Group: curve.G1, Source: f.points(curve.G1, f.draw(3)), Vector: "x"}},
			Matrices: []device.Matrix{{Name: "m", Matrix: &curve.Matrix{Offsets: []uint32{0, 0, 0}}, Vector: "x"}},
		}
		return spec, func(b bench) {
			ctx, x, y := b.t.Context(), b.fill("x", f.draw(4)), must(b.Vector("y"))
			for want, queue := range map[string]func(*device.Ops){
				"does not list this domain":  func(ops *device.Ops) { ops.NTT(f.domain(1), x.Slice(0, 2)) },
				"has 3 elements, and the":    func(ops *device.Ops) { ops.InverseNTT(d, x, x.Slice(0, 3), device.Inverse{}) },
				"scale 9 is unknown":         func(ops *device.Ops) { ops.InverseNTT(d, x, x, device.Inverse{Scale: 9}) },
				"has no bit-reversed order":  func(ops *device.Ops) { ops.Reverse(x.Slice(0, 3)) },
				"neither on the host nor":    func(ops *device.Ops) { ops.NTT(d, device.Vector{Len: 4}) },
				`no matrix named "n"`:        func(ops *device.Ops) { ops.Product(y, "n", x) },
				"cannot overwrite its input": func(ops *device.Ops) { ops.Product(x, "m", x) },
				"the operation needs 2":      func(ops *device.Ops) { ops.Product(y.Slice(0, 1), "m", x) },
				"one or two terms":           func(ops *device.Ops) { ops.Combine(x, device.SameForm) },
				"a factor is outside the scalar": func(ops *device.Ops) {
					ops.Combine(x, device.SameForm, device.Term{Factor: curve.Scalar{3: 1 << 63}, X: x})
				},
			} {
				assert.ErrorContains(b.t, b.Compute(ctx, "test", queue), want)
			}
			_, err := b.MSM(ctx, device.Terms{Scalars: x.Slice(0, 2)}, "p")
			assert.ErrorContains(b.t, err, "takes from 3 to 4 scalars, not 2")
			_, err = b.MSM(ctx, device.Terms{Scalars: x}, "q")
			assert.ErrorContains(b.t, err, `no point set named "q"`)
			_, _, err = b.Split(ctx, "y", y)
			assert.ErrorContains(b.t, err, "no room for a split")
			_, err = b.Upload(ctx, "x", b.Borrow(f.draw(5)), device.UploadOptions{})
			assert.ErrorContains(b.t, err, "5 scalars do not fit")
			_, err = b.Upload(ctx, "t", b.Borrow(f.draw(4)), device.UploadOptions{})
			assert.ErrorContains(b.t, err, "is temporary")
			if b.Resident().Backend().OnCard() {
				_, err = b.MSM(ctx, device.Terms{Scalars: must(b.Vector("t"))}, "p")
				assert.ErrorContains(b.t, err, "scratch area")
			}
			require.NoError(b.t, b.Free("y"))
			_, err = b.Vector("y")
			assert.ErrorContains(b.t, err, "has been freed")
		}
	})
}

func TestABadSpecIsRefused(t *testing.T) {
	backend, f := newRig(t, device.Options{Device: "cpu"}, 0), numbers{curve.BN254, nil}
	two := f.points(curve.G1, []curve.Scalar{{1}, {2}})
	for want, spec := range map[string]device.Spec{
		"more than one vector named":    {Vectors: vectors(1, "x", "x")},
		"it has 0 elements":             {Vectors: vectors(0, "x")},
		"root does not have order":      {Domains: []curve.Domain{{LogSize: 3}}},
		"neither G1 nor G2":             {Points: []device.PointSet{{Source: two}}},
		"no point source":               {Points: []device.PointSet{{Group: curve.G1}}},
		"its points are in G1":          {Points: []device.PointSet{{Group: curve.G2, Source: two}}},
		`no vector named "x"`:           {Points: []device.PointSet{{Group: curve.G1, Source: two, Vector: "x"}}},
		"2 points from variable 1":      {Vectors: vectors(2, "x"), Points: []device.PointSet{{Group: curve.G1, Source: two, First: 1, Vector: "x"}}},
		"its vector is temporary":       {Vectors: []device.VectorSpec{{Len: 2, Use: device.Temporary}}, Points: []device.PointSet{{Group: curve.G1, Source: two}}},
		`matrix "m": it is nil`:         {Matrices: []device.Matrix{{Name: "m"}}},
		"uses variable 2 but there are": {Vectors: vectors(2, "x"), Matrices: []device.Matrix{{Vector: "x", Matrix: &curve.Matrix{Offsets: []uint32{0, 1}, Columns: []uint32{2}, Values: []curve.Scalar{{}}}}}},
	} {
		spec.Curve = curve.BN254
		_, err := backend.Load(t.Context(), spec, nil)
		assert.ErrorIs(t, err, device.ErrBadSpec)
		assert.ErrorContains(t, err, want)
	}
	_, err := backend.Load(t.Context(), device.Spec{}, nil)
	assert.ErrorContains(t, err, "it has no curve")
}
