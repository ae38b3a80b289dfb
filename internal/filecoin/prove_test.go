//go:build linux

package filecoin

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/filecoin/circuit"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// prover returns a function that proves with a key, and insists that the graph verified it.
func prover(t *testing.T, config pipelines.Config, key *Key, options ...pipelines.Option) func(*Request, ...pipelines.ProveOption) ([]byte, error) {
	p := must(pipelines.Open(config, options...))
	t.Cleanup(func() { assert.NoError(t, p.Close()) })
	loaded := must(key.Load(t.Context(), p, nil))
	return func(r *Request, options ...pipelines.ProveOption) ([]byte, error) {
		proof, verified, err := key.Prove(t.Context(), p, loaded, r, options...)
		assert.Equal(t, err == nil, verified)
		return proof, err
	}
}

var onCPU = pipelines.Config{Device: "cpu"}

// windowKey is the smallest circuit's, with its points computed.
var windowKey = sync.OnceValue(func() *Key {
	key := DevelopmentKey(small(sector.Window), "test")
	k := key.proving
	for source, g := range map[*curve.PointSource]curve.Group{
		&k.A.Points: curve.G1, &k.B1.Points: curve.G1, &k.B2.Points: curve.G2, &k.L.Points: curve.G1, &k.H: curve.G1,
	} {
		points := curve.Points{Curve: k.Curve, Group: g, Data: make([]byte, (*source).Len()*k.Curve.PointSize(g))}
		*source = must(points, (*source).ReadPoints(points.Data, 0))
	}
	return key
})

func TestEveryGraphAndDeviceGivesTheSameProof(t *testing.T) {
	r, key, blinding := Example(small(sector.Window), 1), windowKey(), pipelines.WithBlinding(groth16.NewBlinding(curve.BLS12381))
	want := must(prover(t, onCPU, key)(r, blinding))
	vk := key.Groth16().VerifyingKey
	require.NoError(t, r.Verify(t.Context(), vk, want))
	require.ErrorIs(t, Example(small(sector.Window), 2).Verify(t.Context(), vk, want), groth16.ErrInvalidProof)

	registry := new(stage.Registry)
	require.NoError(t, registry.Register(append(stages.Factories(), stage.Define("look", "reads the witness", stage.NoOptions{},
		func(stage.NoOptions) (stage.Stage[stages.Assignment, stages.Assignment], error) {
			return stage.Func(func(_ context.Context, item stage.Item, a stages.Assignment) (stages.Assignment, error) {
				assert.NotNil(t, a.Packed)
				values := a.Values(item.Input().(stages.Partition).Key)
				assert.Len(t, values, key.Groth16().Variables)
				assert.Equal(t, curve.Scalar{1}, values[0])
				return a, nil
			}), nil
		}))...))
	config := pipelines.Config{Device: "cuda:0", Driver: cudatest.Driver(t, cudatest.Config{}), Stages: map[string]pipelines.Stage{"look": {After: []string{"pin"}}}}
	config.Resources = pipelines.Resources{VRAM: 2 * pipelines.GiB, VRAMMargin: pipelines.MiB}
	assert.Equal(t, want, must(prover(t, config, key, pipelines.WithRegistry(registry))(r, blinding)))
}

func TestTheVerifierRefusesAForgeableKey(t *testing.T) {
	vk := *windowKey().Groth16().VerifyingKey
	vk.Gamma2 = vk.Delta2
	proof := must(bellman.AppendProof(nil, groth16.Proof{A: vk.Alpha1, B: vk.Beta2, C: vk.Alpha1}))
	r := Example(small(sector.Window), 1)
	require.ErrorIs(t, r.Verify(t.Context(), &vk, bytes.Repeat(proof, r.end-r.first)), groth16.ErrForgeableKey)
}

func TestAWrongRequestGivesNoProof(t *testing.T) {
	prove, wrong := prover(t, onCPU, windowKey()), Example(small(sector.Window), 1)
	wrong.proof.PoSt.Randomness[0]++
	_, err := prove(wrong)
	assert.ErrorAs(t, err, new(*family.UnsatisfiedError))
	_, err = prove(Example(small(sector.Winning), 1))
	assert.ErrorContains(t, err, "the request is for winning-2KiB, and the key for window-2KiB")
}

func TestAChangedWitnessBreaksAConstraint(t *testing.T) {
	r := Example(small(sector.Snap), 1)
	s := circuit.Record(r.proof.Circuit)
	packed := make([]curve.Scalar, s.Packing.PackedLen())
	require.NoError(t, s.Synthesize(t.Context(), r.proof, 0, packed))
	require.NoError(t, s.Satisfied(t.Context(), packed))
	bits, wide := s.Packing.Parts(packed)
	word := slices.IndexFunc(bits[len(bits)/2:], func(word uint64) bool { return word != 0 }) + len(bits)/2
	for _, change := range []func(){func() { wide[len(wide)-1][0] ^= 1 }, func() { wide[len(wide)-1][0] ^= 1; bits[word] &= bits[word] - 1 }} {
		change()
		assert.ErrorContains(t, s.Satisfied(t.Context(), packed), "does not hold")
	}
}

func TestTheRustVerifierAcceptsOurKeyAndProof(t *testing.T) {
	r, key, dir := Example(small(sector.Window), 3), windowKey(), t.TempDir()
	path, _ := KeyPath(key.Circuit(), dir, ".vk")
	require.NoError(t, atomicfile.Write(t.Context(), atomicfile.File{Path: path, Write: func(w io.Writer) error { return bellman.WriteVerifyingKey(w, key.Groth16()) }}))
	assertRustAccepts(t, dir, written(t, r), must(prover(t, onCPU, key)(r)))
}

func assertRustAccepts(t *testing.T, params, request string, proof []byte) {
	path := filepath.Join(t.TempDir(), "proof.bin")
	verify := func(proof []byte) error {
		require.NoError(t, os.WriteFile(path, proof, 0o600))
		_, err := fixture.FilecoinOracle(t, params, "verify", request, path)
		return err
	}
	assert.NoError(t, verify(proof))
	swapped := slices.Concat(proof[144:192], proof[48:144], proof[:48], proof[192:])
	assert.ErrorContains(t, verify(swapped), "the proof is not valid")
}

// The Rust crates seal a sector, make the keys and verify. Their keys for PoRep and SnapDeals take
// most of an hour, so they are kept in the user's cache.
func TestSectorsThatTheRustCratesSealed(t *testing.T) {
	params := filepath.Join(must(os.UserCacheDir()), "provegraph", "filecoin-keys")
	require.NoError(t, os.MkdirAll(params, 0o777))
	requests := map[sector.Circuit][]string{}
	for _, number := range []int{0, 5, 10} {
		dir := t.TempDir()
		_, err := fixture.FilecoinOracle(t, params, "seal", fmt.Sprint(number), dir)
		require.NoError(t, err)
		for _, path := range must(filepath.Glob(filepath.Join(dir, "*.json"))) {
			r := must(ReadRequest(path))
			_, err := r.CheckConstraints(t.Context())
			require.NoError(t, err, path)
			if r.Circuit().Kind == sector.PoRep || number == 5 {
				requests[r.Circuit()] = append(requests[r.Circuit()], path)
			}
		}
	}
	require.Len(t, requests, 4)
	for c, paths := range requests {
		t.Run(c.String(), func(t *testing.T) {
			if c.Kind != sector.Window {
				fixture.Slow(t)
			}
			_, err := fixture.FilecoinOracle(t, params, "setup", paths[0])
			require.NoError(t, err)
			key := must(OpenKey(c, must(KeyPath(c, params, ".params"))))
			t.Cleanup(func() { assert.NoError(t, key.Close()) })
			assert.True(t, strings.HasPrefix(key.Warning(), "DEVELOPMENT KEY"))
			prove := prover(t, onCPU, key)
			for _, path := range paths {
				assertRustAccepts(t, params, path, must(prove(must(ReadRequest(path)))))
			}
		})
	}
}
