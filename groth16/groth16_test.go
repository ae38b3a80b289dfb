package groth16_test

import (
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/logsource"
)

var curves = []curve.Curve{curve.BN254, curve.BLS12381}

func TestCurve(t *testing.T) {
	t.Run("parses its own name and circom's", func(t *testing.T) {
		for name, want := range map[string]curve.Curve{
			curve.BN254.String(): curve.BN254, "BN128": curve.BN254,
			curve.BLS12381.String(): curve.BLS12381, "bls12381": curve.BLS12381,
		} {
			got, err := curve.Parse(name)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
		_, err := curve.Parse("bls12-377")
		assert.ErrorContains(t, err, "unknown curve")
	})
	t.Run("knows its sizes", func(t *testing.T) {
		sizes := func(c curve.Curve) []int {
			return []int{arith.ID(c).ScalarBits(), c.PointSize(curve.G1), c.PointSize(curve.G2)}
		}
		assert.Equal(t, []int{254, 64, 128}, sizes(curve.BN254))
		assert.Equal(t, []int{255, 96, 192}, sizes(curve.BLS12381))
	})
}

func TestScalarIsNeverPrinted(t *testing.T) {
	s := curve.Scalar{7777, 7777, 7777, 7777}
	for _, verb := range []string{"%v", "%+v", "%#v", "%d", "%x", "%s"} {
		text := fmt.Sprintf(verb+verb+verb+verb, s, &s, []curve.Scalar{s}, groth16.Blinding{R: s, S: s})
		assert.NotRegexp(t, "7777|1e61", text)
	}
}

func TestPoints(t *testing.T) {
	for _, c := range curves {
		for _, group := range []curve.Group{curve.G1, curve.G2} {
			g, zero := c.Generator(group), c.Infinity(group)
			t.Run(fmt.Sprintf("%v of %v is a group of order r", group, c), func(t *testing.T) {
				assert.Equal(t, g.Add(g).Add(g), g.Mul(curve.Scalar{3}))
				assert.Equal(t, g.Neg(), g.Mul(c.ScalarFromBig(big.NewInt(-1))))
				assert.Equal(t, g, zero.Add(g))
				for _, p := range []curve.Point{g.Add(g.Neg()), g.Mul(curve.Scalar{}), zero.Neg(), zero.Mul(curve.Scalar{9})} {
					assert.Equal(t, zero, p)
				}
			})
			t.Run(fmt.Sprintf("a source of %v of %v expands its logs, within its bounds", group, c), func(t *testing.T) {
				source := logsource.New(c, group, 10, func(dst []curve.Scalar, first int) {
					for i := range dst {
						dst[i] = curve.Scalar{uint64(first + i)}
					}
				})
				points := curve.Points{Curve: c, Group: group, Data: make([]byte, 3*c.PointSize(group))}
				require.NoError(t, source.ReadPoints(points.Data, 7))
				assert.Equal(t, g.Mul(curve.Scalar{9}), points.Slice(1, 3).At(1))
				assert.Error(t, source.ReadPoints(points.Data, 8))
				assert.Error(t, points.ReadPoints(make([]byte, 5), 0))
			})
		}
	}
	t.Run("points of different groups do not add", func(t *testing.T) {
		assert.Panics(t, func() { curve.BN254.Generator(curve.G1).Add(curve.BN254.Generator(curve.G2)) })
	})
}

func load(tb testing.TB, circuit fixture.Circuit) (*groth16.VerifyingKey, []curve.Scalar, groth16.Proof) {
	vk, err := circom.ReadVerifyingKey(circuit.VerifyingKey())
	require.NoError(tb, err)
	public, err := circom.ReadPublic(circuit.Public(), vk)
	require.NoError(tb, err)
	proof, err := circom.ReadProof(circuit.Proof(), vk.Curve)
	require.NoError(tb, err)
	return vk, public, proof
}

func TestVerify(t *testing.T) {
	vk, public, proof := load(t, fixture.ChainBLS)
	c := vk.Curve
	require.NoError(t, groth16.Verify(vk, public, proof))

	t.Run("refuses a public value plus r", func(t *testing.T) {
		alias, _ := arith.ScalarFromBig(new(big.Int).Add(public[0].Big(), c.Modulus()))
		err := groth16.Verify(vk, append([]curve.Scalar{alias}, public[1:]...), proof)
		assert.ErrorIs(t, err, groth16.ErrInvalidProof)
	})
	fromBytes := func(b []byte) curve.Point {
		p, err := c.PointFromBytes(curve.G1, b)
		require.NoError(t, err)
		return p
	}
	unreduced, bent := proof.A.Bytes(), proof.A.Bytes()
	arith.PutLittleEndian(unreduced[:48], new(big.Int).Add(arith.LittleEndian(unreduced[:48]), arith.BLS12381.Group(1).BaseModulus()))
	bent[0]++
	// (0, 2) has order 3.
	smallOrder, err := arith.BLS12381.Group(1).FromCoordinates([]*big.Int{big.NewInt(0), big.NewInt(2)})
	require.NoError(t, err)
	for cause, a := range map[string]curve.Point{
		"pairing check":                 proof.A.Neg(),
		"not on the curve":              fromBytes(bent),
		"not in the base field":         fromBytes(unreduced),
		"outside the prime-order group": proof.A.Add(fromBytes(smallOrder)),
		"is in G2":                      proof.B,
		"missing":                       {},
	} {
		t.Run("says "+cause, func(t *testing.T) {
			err := groth16.Verify(vk, public, groth16.Proof{A: a, B: proof.B, C: proof.C})
			assert.ErrorIs(t, err, groth16.ErrInvalidProof)
			assert.ErrorContains(t, err, cause)
		})
	}
	t.Run("tells a wrong count from an invalid proof", func(t *testing.T) {
		err := groth16.Verify(vk, nil, proof)
		assert.ErrorContains(t, err, "there are 0 public values")
		assert.NotErrorIs(t, err, groth16.ErrInvalidProof)
	})
	t.Run("weighs each of many public values", func(t *testing.T) {
		// Further values whose points cancel leave the proof valid.
		g, wide := c.Generator(curve.G1), *vk
		for _, p := range []curve.Point{g, g, g, g.Neg()} {
			wide.IC.Data = append(wide.IC.Data, p.Bytes()...)
		}
		assert.NoError(t, groth16.Verify(&wide, append(public, []curve.Scalar{{1}, {2}, {3}, {6}}...), proof))
		assert.ErrorIs(t, groth16.Verify(&wide, append(public, []curve.Scalar{{1}, {2}, {3}, {7}}...), proof), groth16.ErrInvalidProof)
	})
}

func TestValidateKey(t *testing.T) {
	type key = groth16.ProvingKey
	validate := func(t *testing.T, change func(*key)) error {
		k, err := circom.OpenKey(fixture.Multiplier.Key()) // 4 variables, 1 public, 4 rows
		require.NoError(t, err)
		defer func() { assert.NoError(t, k.Close()) }()
		change(k)
		return k.Validate()
	}
	t.Run("takes masks, an empty query and no matrices", func(t *testing.T) {
		assert.NoError(t, validate(t, func(k *key) {
			k.A = groth16.Query{Points: k.L.Points, Mask: []uint64{0b1001}}
			k.L = groth16.Query{Points: curve.Points{Curve: k.Curve, Group: curve.G1}}
			k.MatrixA, k.MatrixB, k.VerifyingKey = nil, nil, nil
		}))
	})
	for cause, change := range map[string]func(*key){
		"no curve":                      func(k *key) { k.Curve = 0 },
		"of which 4 are public":         func(k *key) { k.Public = 4 },
		"root does not have order":      func(k *key) { k.Domain.Root = curve.Scalar{1} },
		"does not give a coset":         func(k *key) { k.Domain.Shift = k.Domain.Root },
		"query A: it has no point":      func(k *key) { k.A.Points = nil },
		"query A: 4 points from":        func(k *key) { k.A.First = 1 },
		"query L: 2 points from":        func(k *key) { k.L.First = 1 },
		"query B2: its points are in":   func(k *key) { k.B2 = k.B1 },
		"selects 3 variables":           func(k *key) { k.B1.Mask = []uint64{0b0111} },
		"selects a variable outside":    func(k *key) { k.B1.Mask = []uint64{0b11110} },
		"mask has 2 words":              func(k *key) { k.B1.Mask = []uint64{0b1111, 0} },
		"4 points but the domain needs": func(k *key) { k.Form = groth16.Coefficients },
		"only one of its two matrices":  func(k *key) { k.MatrixB = nil },
		"matrix A has 5 rows":           func(k *key) { k.MatrixA.Offsets = append(k.MatrixA.Offsets, 3, 3) },
		"offsets do not rise":           func(k *key) { k.MatrixA.Offsets[1] = 9 },
		"matrix B: it uses variable 4":  func(k *key) { k.MatrixB.Columns[0] = 4 },
		"belongs to another":            func(k *key) { k.Delta2 = k.Beta2 },
		"for 0 public values":           func(k *key) { k.VerifyingKey.IC = k.VerifyingKey.IC.Slice(0, 1) },
	} {
		t.Run("says "+cause, func(t *testing.T) { assert.ErrorContains(t, validate(t, change), cause) })
	}
}

func BenchmarkVerify(b *testing.B) {
	for _, circuit := range []fixture.Circuit{fixture.Chain, fixture.ChainBLS} {
		b.Run(string(circuit), func(b *testing.B) {
			vk, public, proof := load(b, circuit)
			for b.Loop() {
				require.NoError(b, groth16.Verify(vk, public, proof))
			}
		})
	}
}

func TestVerifyAll(t *testing.T) {
	for _, circuit := range []fixture.Circuit{fixture.Chain, fixture.ChainBLS} {
		vk, public, proof := load(t, circuit)
		claims := slices.Repeat([]groth16.Claim{{Public: public, Proof: proof}}, 9)
		assert.Equal(t, make([]error, 9), groth16.VerifyAll(vk, claims))

		// The first two errors would cancel in a sum without random weights.
		g := vk.Curve.Generator(curve.G1)
		claims[2].Proof.C, claims[3].Proof.C = proof.C.Add(g), proof.C.Add(g.Neg())
		claims[5].Public = append([]curve.Scalar{{12345}}, public[1:]...)
		claims[8].Public = nil
		var refused []int
		for i, err := range groth16.VerifyAll(vk, claims) {
			assert.Equal(t, groth16.Verify(vk, claims[i].Public, claims[i].Proof), err)
			if err != nil {
				refused = append(refused, i)
			}
		}
		assert.Equal(t, []int{2, 3, 5, 8}, refused)
	}
}
