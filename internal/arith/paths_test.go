package arith

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/consensys/gnark-crypto/ecc"
	bls "github.com/consensys/gnark-crypto/ecc/bls12-381"
	blsfr "github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	bn "github.com/consensys/gnark-crypto/ecc/bn254"
	bnfr "github.com/consensys/gnark-crypto/ecc/bn254/fr"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/lanes"
)

// newSuite builds a curve's arithmetic on AVX-512 IFMA, or on gnark-crypto's.
func newSuite(t testing.TB, id ID, wide bool) *suite {
	if wide && !lanes.HasIFMA {
		t.Skip("this processor lacks AVX-512 IFMA")
	}
	defer func(has bool) { lanes.HasIFMA = has }(lanes.HasIFMA)
	lanes.HasIFMA = wide
	return map[ID]func() *suite{BN254: bn254Suite, BLS12381: bls12381Suite}[id]()
}

func eachPath(t *testing.T, test func(t *testing.T, id ID, s *suite)) {
	for _, id := range All() {
		for path, wide := range map[string]bool{"wide": true, "portable": false} {
			t.Run(id.Names()[0]+" "+path, func(t *testing.T) { test(t, id, newSuite(t, id, wide)) })
		}
	}
}

func multiExp[A, E any, PA interface {
	*A
	MultiExp([]A, []E, ecc.MultiExpConfig) (*A, error)
}](points []byte, scalars []Scalar) []byte {
	sum, err := PA(new(A)).MultiExp(View[A](points), View[E](scalars), ecc.MultiExpConfig{})
	if err != nil {
		panic(err)
	}
	return bytesOf(sum)
}

// gnarksMSM takes scalars in Montgomery form.
var gnarksMSM = map[ID][2]func([]byte, []Scalar) []byte{
	BN254:    {multiExp[bn.G1Affine, bnfr.Element], multiExp[bn.G2Affine, bnfr.Element]},
	BLS12381: {multiExp[bls.G1Affine, blsfr.Element], multiExp[bls.G2Affine, blsfr.Element]},
}

func seeded(fr Field, random *rand.Rand, bits int) Scalar {
	v := Scalar{random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()}.Big()
	s, _ := ScalarFromBig(v.Mod(v.Rsh(v, uint(256-bits)), fr.Modulus().Big()))
	return s
}

func fill(n int, value func(i int) Scalar) []Scalar {
	v := make([]Scalar, n)
	for i := range v {
		v[i] = value(i)
	}
	return v
}

func multiples(g Group, logs []Scalar) []byte {
	points := make([]byte, len(logs)*g.PointSize()+4)[4:] // unaligned, as in a zkey
	g.MulGenerator(points, logs)
	return points
}

// scalarKinds and pointKinds give value i of a list.
func scalarKinds(fr Field, random *rand.Rand) map[string]func(i int) Scalar {
	same := seeded(fr, random, 256)
	half, _ := ScalarFromBig(new(big.Int).Rsh(fr.Modulus().Big(), 1))
	return map[string]func(int) Scalar{
		"random":   func(int) Scalar { return seeded(fr, random, 256) },
		"repeated": func(int) Scalar { return same },
		"skewed":   func(int) Scalar { return seeded(fr, random, []int{0, 1, 1, 8, 8, 64, 130, 256}[random.IntN(8)]) },
		"edges": func(int) Scalar {
			var power Scalar
			power[random.IntN(4)] = 1 << random.IntN(61)
			near := fr.Sub([]Scalar{{1}, half, power}[random.IntN(3)], fr.Sub(Scalar{random.Uint64N(3)}, Scalar{1}))
			return []Scalar{near, fr.Sub(Scalar{}, near)}[random.IntN(2)]
		},
	}
}

func pointKinds(fr Field, random *rand.Rand) map[string]func(i int) Scalar {
	return map[string]func(int) Scalar{
		"random": func(int) Scalar { return seeded(fr, random, 256) },
		"equal":  func(int) Scalar { return Scalar{7} },
		// Their sums are often equal, opposite or infinity too.
		"few": func(int) Scalar { return fr.Sub(Scalar{random.Uint64N(5)}, Scalar{2}) },
	}
}

func TestMSMsEqualGnarks(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	eachPath(t, func(t *testing.T, id ID, s *suite) {
		random := rand.New(rand.NewPCG(uint64(id), 1))
		sizes := []int{1, 2, 9, 70, 700}
		if s.fr.Lanes().IsWide() {
			sizes = append(sizes, 5000)
		}
		for i, g := range []Group{s.g1, s.g2} {
			for _, pointKind := range []string{"random", "equal", "few"} {
				all := multiples(g, fill(slices.Max(sizes), pointKinds(s.fr, random)[pointKind]))
				for _, n := range sizes {
					points, indices := []byte{}, list(make([]uint32, n), func(int) int { return random.IntN(slices.Max(sizes)) })
					for _, at := range indices {
						points = append(points, all[int(at)*g.PointSize():][:g.PointSize()]...)
					}
					for _, kind := range []string{"random", "repeated", "skewed", "edges"} {
						scalars, factors := fill(n, scalarKinds(s.fr, random)[kind]), make([]Scalar, n)
						s.fr.ToMontgomeryVector(factors, scalars)
						require.Equal(t, gnarksMSM[id][i](points, factors), g.MSM(all, indices, scalars), "G%d, %d %s points, %s scalars", i+1, n, pointKind, kind)
					}
					require.Equal(t, gnarksMSM[id][i](points, slices.Repeat([]Scalar{s.fr.One()}, n)), g.SumAt(all, indices))
				}
			}
		}
	})
}

func TestEveryWindowGivesTheScalar(t *testing.T) {
	eachCurve(t, func(t *testing.T, id ID, fr Field) {
		random, g := rand.New(rand.NewPCG(2, 3)), id.Group(1).(interface {
			Group
			pippenger(*msmTerms, msmPlan, []uint64) []byte
		})
		logs, scalars := fill(40, pointKinds(fr, random)["random"]), fill(40, scalarKinds(fr, random)["edges"])
		var want Scalar
		for i := range logs {
			want = fr.Add(want, fr.Mul(fr.ToMontgomery(logs[i]), scalars[i]))
		}
		points := View[uint64](multiples(g, logs))
		terms := sortTerms(g.Lanes(), fr.Modulus(), points, nil, scalars)
		for bits := 2; bits <= mostWindowBits; bits++ {
			plan := msmPlan{bits: bits, workers: 1 + 7*bits%40, together: 1 + bits%3}
			require.Equal(t, g.Mul(g.Generator(), want), g.pippenger(terms, plan, points), "%d bits", bits)
		}
	})
}

// The first of the two shares is far the longer in time, since the second has only zeros.
func TestAWorkerHelpsAnother(t *testing.T) {
	const n = 1 << 16
	fr, g := BN254.Fr(), BN254.Group(1).(interface {
		Group
		pippenger(*msmTerms, msmPlan, []uint64) []byte
	})
	terms := sortTerms(g.Lanes(), fr.Modulus(), View[uint64](g.Generator()), make([]uint32, n), slices.Repeat([]Scalar{{3}}, n))
	terms.longest = 4
	require.Equal(t, g.Mul(g.Generator(), Scalar{3 * n}), g.pippenger(terms, msmPlan{bits: 4, workers: 2, together: 1}, View[uint64](g.Generator())))
}

func TestProductsOfManyPoints(t *testing.T) {
	eachPath(t, func(t *testing.T, id ID, s *suite) {
		random := rand.New(rand.NewPCG(uint64(id), 2))
		for i, g := range []Group{s.g1, s.g2} {
			logs, scalars := fill(37, pointKinds(s.fr, random)["few"]), fill(37, scalarKinds(s.fr, random)["edges"])
			points := multiples(g, logs)
			s.lists[i]().Transform(t.Context(), points, scalars, nil)
			for j, k := range scalars {
				require.Equal(t, g.Mul(g.Mul(g.Generator(), logs[j]), k), points[j*g.PointSize():][:g.PointSize()])
			}
		}
	})
}

func TestWideTransformsEqualGnarks(t *testing.T) {
	eachCurve(t, func(t *testing.T, id ID, fr Field) {
		random, wide, gnarks := rand.New(rand.NewPCG(4, 5)), newSuite(t, id, true).fr, newSuite(t, id, false).fr
		for logSize := leastWideLog; logSize <= 17; logSize++ {
			root, _ := fr.RootOfUnity(5, logSize)
			ours, theirs := wide.NewDomain(logSize, fr.FromMontgomery(root), Scalar{7}), gnarks.NewDomain(logSize, fr.FromMontgomery(root), Scalar{7})
			got := fill(1<<logSize, scalarKinds(fr, random)["edges"])
			want := slices.Clone(got)
			for i, step := range []func(*Domain, []Scalar){
				(*Domain).Evaluate, func(d *Domain, a []Scalar) { d.Interpolate(a, true) }, func(d *Domain, a []Scalar) { d.Interpolate(a, false) },
			} {
				step(ours, got)
				step(theirs, want)
				require.True(t, slices.Equal(want, got), "step %d of size 2^%d", i, logSize)
			}
		}
	})
}

// BenchmarkMSM times gnark-crypto's beside ours, and checks that they agree.
func BenchmarkMSM(b *testing.B) {
	for _, id := range All() {
		for group := 1; group <= 2; group++ {
			for _, logSize := range []int{4, 8, 13, 16, 20} {
				for _, kinds := range [][2]string{{"random", "random"}, {"random", "repeated"}, {"random", "skewed"}, {"equal", "random"}} {
					b.Run(fmt.Sprintf("%s/G%d/%d/%s-%s", id.Names()[0], group, logSize, kinds[0], kinds[1]), func(b *testing.B) {
						fr, g, random := id.Fr(), id.Group(group), rand.New(rand.NewPCG(6, 7))
						points := multiples(g, fill(1<<logSize, pointKinds(fr, random)[kinds[0]]))
						scalars, factors := fill(1<<logSize, scalarKinds(fr, random)[kinds[1]]), make([]Scalar, 1<<logSize)
						fr.ToMontgomeryVector(factors, scalars)
						want := g.MSM(points, nil, scalars)
						measure := func(name string, msm func() []byte) {
							b.Run(name, func(b *testing.B) {
								for b.Loop() {
									require.Equal(b, want, msm())
								}
							})
						}
						measure("gnark", func() []byte { return gnarksMSM[id][group-1](points, factors) })
						measure("provegraph", func() []byte { return g.MSM(points, nil, scalars) })
					})
				}
			}
		}
	}
}

func BenchmarkTransform(b *testing.B) {
	for _, logSize := range []int{13, 20} {
		for path, wide := range map[string]bool{"wide": true, "gnark": false} {
			b.Run(fmt.Sprint(logSize, "/", path), func(b *testing.B) {
				fr := newSuite(b, BN254, wide).fr
				root, _ := fr.RootOfUnity(5, logSize)
				d, values := fr.NewDomain(logSize, fr.FromMontgomery(root), Scalar{7}), random(fr, 1<<logSize)
				want := slices.Clone(values)
				for b.Loop() {
					d.Interpolate(values, false)
					d.Evaluate(values)
				}
				require.True(b, slices.Equal(want, values))
			})
		}
	}
}

func TestDecompressingManyPoints(t *testing.T) {
	eachPath(t, func(t *testing.T, id ID, s *suite) {
		random := rand.New(rand.NewPCG(uint64(id), 3))
		for i, g := range []Group{s.g1, s.g2} {
			points := multiples(g, fill(139, scalarKinds(s.fr, random)["skewed"]))
			encoded, got := make([]byte, len(points)/2), make([]byte, len(points))
			s.codecs[i].Encode(encoded, points, true)
			n, err := s.codecs[i].Decode(got, encoded, true)
			require.NoError(t, err)
			require.Equal(t, 139, n)
			require.Equal(t, points, got)
		}
	})
}

func TestRootsInTheExtension(t *testing.T) {
	eachPath(t, func(t *testing.T, _ ID, s *suite) {
		// The squares of a, bu and a + bu are real and positive, real and negative, and neither.
		c, coordinates := s.g2.Lanes(), []*big.Int{}
		for a := range int64(4) {
			for b := range int64(4) {
				square := []*big.Int{new(big.Int).Mod(big.NewInt(a*a-b*b), s.g2.BaseModulus()), big.NewInt(2 * a * b)}
				coordinates = append(append(coordinates, big.NewInt(a), big.NewInt(b)), square...)
			}
		}
		pairs, err := s.g2.FromCoordinates(coordinates)
		require.NoError(t, err)
		b, at := c.NewBatch(16), list(make([]uint32, 16), func(i int) int { return i })
		b.Start(16)
		b.Load(b.P, View[uint64](pairs), at)
		b.Sqrt(b.Q.Y, b.P.Y)
		b.Store(View[uint64](pairs), at, lanes.Points{X: b.P.X, Y: b.Q.Y})
		for pair := range slices.Chunk(pairs, s.g2.PointSize()) {
			want, half := slices.Clone(pair), len(pair)/2
			copy(want[half:], want)
			require.Contains(t, [][]byte{want, s.g2.Neg(want)}, pair)
		}
	})
}
