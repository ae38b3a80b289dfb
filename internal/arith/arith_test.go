package arith

import (
	"fmt"
	"math/big"
	"math/bits"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func eachCurve(t *testing.T, test func(t *testing.T, id ID, fr Field)) {
	for name, id := range map[string]ID{"bn254": BN254, "bls12-381": BLS12381} {
		t.Run(name, func(t *testing.T) { test(t, id, id.Fr()) })
	}
}

func random(fr Field, n int) []Scalar {
	v := make([]Scalar, n)
	for i := range v {
		v[i] = fr.Random()
	}
	return v
}

func TestField(t *testing.T) {
	eachCurve(t, func(t *testing.T, _ ID, fr Field) {
		t.Run("agrees with big integers", func(t *testing.T) {
			a, b, r := fr.Random(), fr.Random(), fr.Modulus().Big()
			am, bm := fr.ToMontgomery(a), fr.ToMontgomery(b)
			for got, want := range map[Scalar]*big.Int{
				fr.Add(am, bm): new(big.Int).Add(a.Big(), b.Big()),
				fr.Sub(am, bm): new(big.Int).Sub(a.Big(), b.Big()),
				fr.Mul(am, bm): new(big.Int).Mul(a.Big(), b.Big()),
				fr.Inverse(am): new(big.Int).ModInverse(a.Big(), r),
				fr.Exp(am, 77): new(big.Int).Exp(a.Big(), big.NewInt(77), r),
			} {
				assert.Equal(t, want.Mod(want, r).String(), fr.FromMontgomery(got).Big().String())
			}
		})
		t.Run("vector forms agree with single ones, in place", func(t *testing.T) {
			const n = 2*vectorGrain + 7
			a, b, k := random(fr, n), random(fr, n), fr.Random()
			a[0], a[5] = Scalar{}, fr.Sub(Scalar{}, Scalar{1})
			check := func(name string, vector func(v []Scalar), single func(i int) Scalar) {
				v := slices.Clone(a)
				vector(v)
				for i := range v {
					require.True(t, single(i) == v[i], "%s at %d", name, i)
				}
			}
			check("add", func(v []Scalar) { fr.AddVector(v, v, b) }, func(i int) Scalar { return fr.Add(a[i], b[i]) })
			check("sub", func(v []Scalar) { fr.SubVector(v, v, b) }, func(i int) Scalar { return fr.Sub(a[i], b[i]) })
			check("mul", func(v []Scalar) { fr.MulVector(v, v, b) }, func(i int) Scalar { return fr.Mul(a[i], b[i]) })
			check("to", func(v []Scalar) { fr.ToMontgomeryVector(v, v) }, func(i int) Scalar { return fr.ToMontgomery(a[i]) })
			check("from", func(v []Scalar) { fr.FromMontgomeryVector(v, v) }, func(i int) Scalar { return fr.FromMontgomery(a[i]) })
			check("inverse", func(v []Scalar) { fr.InverseVector(v, v) }, func(i int) Scalar { return fr.Inverse(a[i]) })
			check("powers", func(v []Scalar) { fr.Powers(v, b[0], k) }, func(i int) Scalar { return fr.Mul(b[0], fr.Exp(k, uint64(i))) })
		})
		t.Run("multiplies a sparse matrix from either side", func(t *testing.T) {
			offsets, columns := []uint32{0, 2, 2, 3}, []uint32{0, 2, 2}
			values, x := []Scalar{{2}, {3}, {5}}, []Scalar{{10}, {100}, {1000}}
			fr.ToMontgomeryVector(values, values)
			dst := random(fr, 4)
			fr.MatrixVector(dst, offsets, columns, values, x)
			assert.Equal(t, []Scalar{{3020}, {}, {5000}, {}}, dst)
			fr.VectorMatrix(dst, offsets, columns, values, x)
			assert.Equal(t, []Scalar{{20}, {}, {5030}, {}}, dst)
		})
	})
}

func evaluate(fr Field, coefficients []Scalar, x Scalar) (y Scalar) {
	for _, c := range slices.Backward(coefficients) {
		y = fr.Add(fr.Mul(y, x), c)
	}
	return y
}

func TestDomain(t *testing.T) {
	eachCurve(t, func(t *testing.T, _ ID, fr Field) {
		for _, generator := range []uint64{5, 7} {
			for _, logSize := range []int{0, 1, 3, 9} {
				t.Run(fmt.Sprintf("2^%d points from %d", logSize, generator), func(t *testing.T) {
					root, _ := fr.RootOfUnity(generator, logSize)
					shift, n := fr.Random(), 1<<logSize
					d := fr.NewDomain(logSize, fr.FromMontgomery(root), fr.FromMontgomery(shift))
					coefficients := random(fr, n)
					reversed := make([]Scalar, n)
					for i, c := range coefficients {
						reversed[bits.Reverse64(uint64(i))>>(64-logSize)] = c
					}
					for onCoset, first := range map[bool]Scalar{false: fr.One(), true: shift} {
						v := slices.Clone(coefficients)
						if BitReverse(v); onCoset {
							d.Shift(v)
						}
						d.Evaluate(v)
						for _, i := range []int{0, n / 3, n - 1} {
							require.Equal(t, evaluate(fr, coefficients, fr.Mul(first, fr.Exp(root, uint64(i)))), v[i])
						}
						d.Interpolate(v, onCoset)
						require.Equal(t, reversed, v)
					}
				})
			}
		}
	})
}

func TestGroup(t *testing.T) {
	eachCurve(t, func(t *testing.T, id ID, fr Field) {
		for _, number := range []int{1, 2} {
			g := id.Group(number)
			times := func(k Scalar) []byte { return g.Mul(g.Generator(), k) }
			const n = 3 * 1 << 9
			logs := random(fr, n)
			logs[0], logs[1], logs[2], logs[3], logs[4] = Scalar{}, Scalar{1}, fr.Sub(Scalar{}, Scalar{1}), logs[5], logs[5]
			points := make([]byte, n*g.PointSize()+4)[4:] // unaligned, as in a zkey
			g.MulGenerator(points, logs)
			at := func(i int) []byte { return points[i*g.PointSize():][:g.PointSize()] }
			run := func(name string, test func(*testing.T)) { t.Run(fmt.Sprintf("G%d %s", number, name), test) }

			run("multiplies the generator in batches", func(t *testing.T) {
				for _, i := range []int{0, 1, 2, 3, 1 << 9, n - 1} {
					assert.Equal(t, times(logs[i]), at(i))
				}
			})
			run("forms a multi-scalar product", func(t *testing.T) {
				var want Scalar
				scalars := random(fr, n)
				for i := range scalars {
					want = fr.Add(want, fr.Mul(fr.ToMontgomery(scalars[i]), logs[i]))
				}
				assert.Equal(t, times(want), g.MSM(points, nil, scalars))
				assert.Equal(t, at(0), g.MSM(nil, nil, nil))
			})
			run("sums chosen points", func(t *testing.T) {
				var want Scalar
				indices := []uint32{0, 1, 2, 3, 4}
				for i := range uint32(n) {
					indices = append(indices, i*i%n)
				}
				for _, i := range indices {
					want = fr.Add(want, logs[i])
				}
				assert.Equal(t, times(want), g.SumAt(points, indices))
				assert.Equal(t, at(0), g.SumAt(points, nil))
			})
			run("sums shifted XYZZ points", func(t *testing.T) {
				var (
					want Scalar
					xyzz []byte
				)
				shifts := []int{9, 3, 3, 250, 250, 17, 2}
				for i, shift := range shifts {
					xyzz = append(xyzz, toXYZZ(t, g, at(i), int64(i+2))...)
					want = fr.Add(want, fr.Mul(logs[i], fr.Exp(fr.ToMontgomery(Scalar{2}), uint64(shift))))
				}
				assert.Equal(t, times(want), g.Horner(xyzz, shifts))
				assert.Equal(t, at(0), g.Horner(nil, nil))
			})
		}
	})
}

// toXYZZ returns (x z^2, y z^3, z^2, z^3), or junk with zz = 0 for infinity.
func toXYZZ(t *testing.T, g Group, p []byte, z int64) []byte {
	if slices.Max(p) == 0 {
		return append(g.Generator(), p...)
	}
	xy := g.Coordinates(p)
	half := len(xy) / 2
	zs := slices.Repeat([]*big.Int{new(big.Int)}, len(xy))
	zs[0], zs[half] = big.NewInt(z*z), big.NewInt(z*z*z)
	for i, v := range xy {
		v.Mod(v.Mul(v, zs[i/half*half]), g.BaseModulus())
	}
	b, err := g.FromCoordinates(append(xy, zs...))
	require.NoError(t, err)
	return b
}
