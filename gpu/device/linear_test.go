//go:build linux

package device_test

import (
	"context"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/fixture"
)

// eachGroup runs a test in a slot, for both groups of both curves on both devices. times gives the points of some plain logarithms.
func eachGroup(t *testing.T, test func(ctx context.Context, t *testing.T, slot *device.Slot, fr arith.Field, times func([]curve.Scalar) curve.Points)) {
	eachDevice(t, "", func(t *testing.T, options device.Options) {
		backend, err := device.Open(options)
		require.NoError(t, err)
		defer func() { assert.NoError(t, backend.Close()) }()
		for _, c := range curve.All() {
			resident, err := backend.Load(t.Context(), device.Spec{Curve: c, Vectors: []device.VectorSpec{{Name: "v", Len: 512, Use: device.ReadOnly}}}, nil)
			require.NoError(t, err)
			for _, g := range []curve.Group{curve.G1, curve.G2} {
				require.NoError(t, resident.Do(t.Context(), "test", func(ctx context.Context, slot *device.Slot) error {
					test(ctx, t, slot, arith.ID(c).Fr(), func(logs []curve.Scalar) curve.Points {
						points := curve.Points{Curve: c, Group: g, Data: make([]byte, len(logs)*c.PointSize(g))}
						arith.ID(c).Group(int(g)).MulGenerator(points.Data, logs)
						return points
					})
					return nil
				}), "%v %v", c, g)
			}
		}
	})
}

// awkward returns n scalars that start with the small ones, their negatives, and the cube roots of unity.
func awkward(fr arith.Field, n int) (scalars []curve.Scalar) {
	r := fr.Modulus().Big()
	root, _ := arith.ScalarFromBig(new(big.Int).Exp(big.NewInt(7), new(big.Int).Div(r, big.NewInt(3)), r))
	half, _ := arith.ScalarFromBig(new(big.Int).Rsh(r, 1))
	for _, k := range []curve.Scalar{{}, {1}, {2}, {7}, {8}, {9}, {16}, {1 << 40}, {0, 0, 1}, root, fr.Add(root, curve.Scalar{1}), half} {
		scalars = append(scalars, k, fr.Sub(curve.Scalar{}, k))
	}
	for len(scalars) < n {
		scalars = append(scalars, fr.Random())
	}
	return scalars
}

func TestLinearMapsMatchTheirLogarithms(t *testing.T) {
	eachGroup(t, func(ctx context.Context, t *testing.T, slot *device.Slot, fr arith.Field, times func([]curve.Scalar) curve.Points) {
		// After the scalars that are awkward come such points, and then equal and opposite terms.
		const n = 64
		scalars, logs := slices.Repeat([]curve.Scalar{{1}}, 200), slices.Repeat([]curve.Scalar{{5}}, 200)
		copy(scalars, awkward(fr, n-8))
		copy(logs, awkward(fr, n-8))
		slices.Reverse(logs[:n-8])
		logs[n-1] = fr.Sub(curve.Scalar{}, logs[n-2])
		products := make([]curve.Scalar, len(logs))
		fr.ToMontgomeryVector(products, scalars)
		fr.MulVector(products, products, logs)

		ends, sums := []uint32{0, 1, 5, 5, 40, n - 2, n, 200}, make([]curve.Scalar, 9)
		for j, product := range products {
			i := slices.IndexFunc(ends, func(end uint32) bool { return int(end) > j })
			sums[i], sums[8] = fr.Add(sums[i], product), fr.Add(sums[8], product)
		}
		got := times(logs[:len(ends)])
		assert.NoError(t, slot.SumProducts(ctx, got, times(logs), scalars, ends))
		assert.Equal(t, times(sums[:8]), got)

		v, err := slot.Upload(ctx, "v", slot.Borrow(scalars), device.UploadOptions{})
		assert.NoError(t, err)
		total, err := slot.MSMOver(ctx, times(logs), v)
		assert.NoError(t, err)
		assert.Equal(t, times(sums).At(8), total)

		root, _ := fr.RootOfUnity(5, 5)
		roots := make([]curve.Scalar, 16)
		fr.Powers(roots, curve.Scalar{1}, root)
		unscaled := times(products[:n])
		for block := range slices.Chunk(products[:n], 32) {
			arith.BitReverse(block)
			fr.NewDomain(5, roots[1], curve.Scalar{7}).Evaluate(block)
			arith.BitReverse(block)
		}
		got = times(logs[:n])
		assert.NoError(t, slot.TransformPoints(ctx, got, scalars[:n], roots))
		assert.NoError(t, slot.TransformPoints(ctx, unscaled, nil, roots))
		assert.Equal(t, []curve.Points{times(products[:n]), times(products[:n])}, []curve.Points{got, unscaled})
		assert.Error(t, slot.TransformPoints(ctx, got, scalars, roots))
	})
}

// A card lays its threads out in another way for many transforms. Most of these are of infinities, which are quick.
func TestManyTransformsAtOnce(t *testing.T) {
	const n, c = 2048, curve.BN254
	fr, logs, roots := arith.ID(c).Fr(), make([]curve.Scalar, n), make([]curve.Scalar, 16)
	root, _ := fr.RootOfUnity(5, 5)
	fr.Powers(roots, curve.Scalar{1}, root)
	copy(logs[1000:], awkward(fr, 64))
	got := curve.Points{Curve: c, Group: curve.G1, Data: make([]byte, n*c.PointSize(curve.G1))}
	arith.ID(c).Group(1).MulGenerator(got.Data, logs)
	want := slices.Clone(got.Data)
	arith.ID(c).Lists(1).Transform(t.Context(), want, nil, roots)

	backend, err := device.Open(device.Options{Device: "cuda:0", Driver: cudatest.Driver(t, cudatest.Config{}), VRAMMargin: 1 << 20, Slots: 1})
	require.NoError(t, err)
	defer func() { assert.NoError(t, backend.Close()) }()
	resident, err := backend.Load(t.Context(), device.Spec{Curve: c}, nil)
	require.NoError(t, err)
	require.NoError(t, resident.Do(t.Context(), "test", func(ctx context.Context, slot *device.Slot) error {
		return slot.TransformPoints(ctx, got, nil, roots)
	}))
	assert.True(t, slices.Equal(want, got.Data))
}

func TestPointsOutsideTheirGroupAreFound(t *testing.T) {
	eachGroup(t, func(ctx context.Context, t *testing.T, slot *device.Slot, fr arith.Field, times func([]curve.Scalar) curve.Points) {
		n := 24
		if slot.Device().Name() == "cpu" {
			n = 9000 // which go into buckets
		}
		points := times(awkward(fr, n))
		in := func() bool {
			in, err := slot.InGroup(ctx, points)
			assert.NoError(t, err)
			return in
		}
		assert.True(t, in())
		// The two cancel in a plain sum.
		size := points.Curve.PointSize(points.Group)
		copy(points.Slice(3, 4).Data, fixture.OutsideGroup(size))
		copy(points.Slice(4, 5).Data, points.At(3).Neg().Bytes())
		assert.False(t, in())
	})
}
