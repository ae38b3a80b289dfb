package groth16_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	bls12381 "github.com/consensys/gnark-crypto/ecc/bls12-381"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
)

// outside returns a point to put in place of p. Only a check of its group gives an error that matches notInGroup.
func outside(t *testing.T, p curve.Point) curve.Point {
	q, err := p.Curve().PointFromBytes(p.Group(), fixture.OutsideGroup(len(p.Bytes())))
	require.NoError(t, err)
	return q
}

const notInGroup = "outside the prime-order group|not on the curve"

func saved(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestEveryPointOfAProofIsChecked(t *testing.T) {
	for _, circuit := range []fixture.Circuit{fixture.Multiplier, fixture.ChainBLS} {
		vk, public, good := load(t, circuit)
		for i := range 3 {
			bad := good
			point := []*curve.Point{&bad.A, &bad.B, &bad.C}[i]
			*point = outside(t, *point)
			var text bytes.Buffer
			require.NoError(t, circom.WriteProof(&text, bad))
			_, fromJSON := circom.ReadProof(saved(t, text.Bytes()), vk.Curve)
			batch := groth16.VerifyAll(vk, []groth16.Claim{{Public: public, Proof: good}, {Public: public, Proof: bad}})
			assert.NoError(t, batch[0])
			for _, err := range []error{groth16.Verify(vk, public, bad), batch[1], fromJSON} {
				assert.ErrorIs(t, err, groth16.ErrInvalidProof)
				assert.Regexp(t, notInGroup, err)
			}
			if vk.Curve == bellman.Curve {
				encoded, err := bellman.AppendProof(nil, bad)
				require.NoError(t, err)
				_, err = bellman.ParseProofs(encoded)
				assert.ErrorIs(t, err, groth16.ErrInvalidProof)
			}
		}
	}
}

func singlePoints(key *groth16.ProvingKey) []curve.Point {
	vk := key.VerifyingKey
	return []curve.Point{vk.Alpha1, vk.Beta2, vk.Gamma2, vk.Delta2, vk.IC.At(0), vk.IC.At(vk.IC.Len() - 1), key.Beta1, key.Delta1}
}

func TestEveryPointOfAKeyIsChecked(t *testing.T) {
	for _, circuit := range []fixture.Circuit{fixture.Multiplier, fixture.ChainBLS} {
		file, err := os.ReadFile(circuit.Key())
		require.NoError(t, err)
		key, err := circom.ParseKey("", file)
		require.NoError(t, err)
		for i, p := range singlePoints(key) {
			swap := func(data []byte) []byte { return bytes.Replace(data, p.Bytes(), outside(t, p).Bytes(), 1) }
			_, err := circom.ParseKey("", swap(file))
			assert.Regexp(t, notInGroup, err, ".zkey, point %d", i)

			vk := *key.VerifyingKey
			if i < 4 {
				*[]*curve.Point{&vk.Alpha1, &vk.Beta2, &vk.Gamma2, &vk.Delta2}[i] = outside(t, p)
			} else if i >= 6 {
				continue // only the proving key has these
			}
			vk.IC.Data = swap(vk.IC.Data)
			var text bytes.Buffer
			require.NoError(t, circom.WriteVerifyingKey(&text, &vk))
			_, err = circom.ReadVerifyingKey(saved(t, text.Bytes()))
			assert.Regexp(t, notInGroup, err, "JSON, point %d", i)
		}
	}
}

func TestEveryPointOfBellmansKeyIsChecked(t *testing.T) {
	path := filepath.Join(fixture.Root(), "testdata", "bellman", "bits", "circuit.params")
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	var g1 bls12381.G1Affine
	var g2 bls12381.G2Affine
	_, err = binary.Decode(fixture.OutsideGroup(96), binary.NativeEndian, &g1)
	require.NoError(t, err)
	_, err = binary.Decode(fixture.OutsideGroup(192), binary.NativeEndian, &g2)
	require.NoError(t, err)
	in1, in2 := g1.Marshal(), g2.Marshal()
	// α, β twice, γ, δ twice, and two points of IC
	for at, point := range map[int][]byte{0: in1, 96: in1, 192: in2, 384: in2, 576: in1, 672: in2, 868: in1, 964: in1} {
		path := saved(t, slices.Concat(file[:at], point, file[at+len(point):]))
		_, err := bellman.ReadVerifyingKey(path)
		assert.ErrorContains(t, err, "outside the prime-order group", at)
		_, err = bellman.OpenParams(path)
		assert.ErrorContains(t, err, "outside the prime-order group", at)
	}
}
