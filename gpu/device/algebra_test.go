//go:build linux

package device_test

import (
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
)

var one = curve.Scalar{1}

// lengths fall on both sides of the CPU's blocks and of a card's.
func lengths() []int {
	if cudatest.OnCard() {
		return []int{1, 2, 2049, 1<<20 + 3}
	}
	return []int{1, 2, 1024, 2049, 9001}
}

func TestAlgebra(t *testing.T) {
	for _, n := range lengths() {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			onEach(t, func(f numbers) (device.Spec, func(bench)) {
				return device.Spec{Vectors: vectors(n, "x", "y", "out")}, func(b bench) {
					testFormula(f, b, n)
					testPolynomials(f, b, n)
				}
			})
		})
	}
}

func testFormula(f numbers, b bench, n int) {
	x, y, j, k := f.draw(n), f.draw(n), curve.Scalar{5, 6, 7, 8}, f.ScalarFromBig(big.NewInt(-3))
	vx, vy, out, short, turn := b.fill("x", x), b.fill("y", y), must(b.Vector("out")), (n+1)/2, n/3
	b.compute(func(ops *device.Ops) {
		ops.Invert(out, vx)
		ops.Set(vx,
			device.Product{{{Factor: one, X: vx}, {Factor: j}}, {{Factor: k, X: vy, Rotation: turn}}, {{Factor: one, X: vx}}},
			device.Product{{{Factor: one, X: vy.Slice(0, short)}, {Factor: k}}})
	})
	b.holds(each(n, func(i int) curve.Scalar {
		sum := f.add(f.mul(f.mul(f.add(x[i], j), f.mul(k, y[(i+turn)%n])), x[i]), k)
		if i < short {
			return f.add(sum, y[i])
		}
		return sum
	}), vx)
	for i, inverse := range must(b.Read(b.t.Context(), out)) {
		if x[i].IsZero() != inverse.IsZero() || !inverse.IsZero() && f.mul(inverse, x[i]) != one {
			b.t.Fatalf("inverse %d is wrong", i)
		}
	}
}

func testPolynomials(f numbers, b bench, n int) {
	p, at := f.draw(n), curve.Scalar{9, 8, 7, 6}
	quotient, powers, products := make([]curve.Scalar, n), make([]curve.Scalar, n), make([]curve.Scalar, n)
	var value curve.Scalar
	for i := range slices.Backward(p) {
		quotient[i], value = value, f.add(f.mul(value, at), p[i])
	}
	powers[0], products[0] = one, one
	for i := 1; i < n; i++ {
		powers[i], products[i] = f.mul(powers[i-1], at), f.mul(products[i-1], f.mul(powers[i-1], curve.Scalar{3}))
	}
	x, y, out := b.fill("x", p), must(b.Vector("y")), must(b.Vector("out"))
	b.compute(func(ops *device.Ops) {
		assert.True(b.t, value == ops.Evaluate(x, at))
		ops.Stretch(y, x, at)
		ops.Divide(x, x, at)
		ops.Powers(out, curve.Scalar{3}, at)
		ops.PrefixProducts(out, out)
	})
	b.holds(quotient, x)
	b.holds(each(n, func(i int) curve.Scalar { return f.mul(p[i], powers[i]) }), y)
	b.holds(products, out)
}

func TestGathering(t *testing.T) {
	onEach(t, func(f numbers) (device.Spec, func(bench)) {
		const n = 300
		values, factors, indices := f.draw(n), f.draw(4), make([]uint32, n)
		for i := range indices {
			indices[i] = f.random.Uint32N(2 * n)
		}
		spec := device.Spec{Vectors: vectors(n, "x", "out"), Tables: []device.Table{
			{Name: "plain", Indices: indices, Values: values},
			{Name: "product", Indices: indices, Values: values[:100], Factors: each(4, func(i int) curve.Scalar { return f.montgomery(factors[i]) })},
		}}
		pick := func(from []curve.Scalar, i int) curve.Scalar {
			return append(slices.Clone(from), curve.Scalar{})[min(i, len(from))]
		}
		return spec, func(b bench) {
			own := f.draw(n)
			x, out := b.fill("x", own), must(b.Vector("out"))
			b.compute(func(ops *device.Ops) { ops.Gather(out, "product", x) })
			b.holds(each(n, func(i int) curve.Scalar { return pick(own, int(indices[i])) }), out)
			b.compute(func(ops *device.Ops) {
				ops.Gather(x, "plain", device.Vector{})
				ops.Gather(out, "product", device.Vector{})
			})
			b.holds(each(n, func(i int) curve.Scalar { return pick(values, int(indices[i])) }), x)
			b.holds(each(n, func(i int) curve.Scalar { return f.mul(pick(values[:100], int(indices[i]/4)), factors[indices[i]%4]) }), out)
		}
	})
}

func TestADerivedVectorIsComputedOnceIfItFits(t *testing.T) {
	onEach(t, func(f numbers) (device.Spec, func(bench)) {
		spec := device.Spec{Vectors: vectors(4, "spare"), Derived: []device.VectorSpec{{Name: "kept", Len: 4}, {Name: "vast", Len: 1 << 30}, {Name: "after", Len: 4}}}
		return spec, func(b bench) {
			values, spare, fills := f.draw(4), must(b.Vector("spare")), map[string]int{}
			derive := func(ops *device.Ops, name string) []curve.Scalar {
				return ops.Read(ops.Derived(name, spare, func(dst device.Vector) {
					fills[name]++
					ops.Write(dst, values)
				}))
			}
			assert.Error(b.t, b.Compute(b.t.Context(), "fails", func(ops *device.Ops) {
				derive(ops, "kept")
				ops.Invert(spare, spare)
			}))
			for range 2 {
				b.compute(func(ops *device.Ops) {
					for _, name := range []string{"kept", "after", "kept"} {
						assert.True(b.t, slices.Equal(values, derive(ops, name)))
					}
				})
			}
			assert.Equal(b.t, map[string]int{"kept": 2, "after": 2}, fills, "the first is filled again only after the failure")
		}
	})
}

func TestMisuseOfTheAlgebraIsAnError(t *testing.T) {
	onEach(t, func(f numbers) (device.Spec, func(bench)) {
		return device.Spec{Vectors: vectors(4, "x", "y"), Tables: []device.Table{{Name: "t", Indices: make([]uint32, 4)}}}, func(b bench) {
			x, y, outside := must(b.Vector("x")), must(b.Vector("y")), curve.Scalar{3: 1 << 63}
			for want, queue := range map[string]func(*device.Ops){
				"has 0 addends":           func(o *device.Ops) { o.Set(x) },
				"has 513 addends":         func(o *device.Ops) { o.Set(x, device.Product{make(device.Sum, 513)}) },
				"a sum is empty":          func(o *device.Ops) { o.Set(x, device.Product{{}}) },
				"longer than the result":  func(o *device.Ops) { o.Set(x.Slice(0, 2), device.Product{{{X: y}}}) },
				"rotated and overwritten": func(o *device.Ops) { o.Set(x, device.Product{{{X: x, Rotation: 1}}}) },
				"outside its field":       func(o *device.Ops) { o.Evaluate(x, outside) },
				"gathering cannot":        func(o *device.Ops) { o.Gather(x, "t", x) },
				"no table named":          func(o *device.Ops) { o.Gather(x, "u", y) },
				"the operation needs 2":   func(o *device.Ops) { o.Divide(x.Slice(0, 2), y, one) },
				"an empty vector":         func(o *device.Ops) { o.PrefixProducts(device.Vector{}, device.Vector{}) },
			} {
				assert.ErrorContains(b.t, b.Compute(b.t.Context(), "test", queue), want)
			}
		}
	})
}
