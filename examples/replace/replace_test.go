//go:build linux

package main

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/stagetest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func eachDevice(t *testing.T, test func(t *testing.T, config pipelines.Config)) {
	t.Run("cpu", func(t *testing.T) {
		t.Parallel()
		test(t, pipelines.Config{Device: "cpu"})
	})
	t.Run("cuda", func(t *testing.T) {
		t.Parallel()
		test(t, pipelines.Config{Device: "cuda:0", Driver: cudatest.Driver(t, cudatest.Config{})})
	})
}

// using returns the configuration with some of the replacements, each in its stage's place.
func using(config pipelines.Config, factories ...stage.Factory) pipelines.Config {
	config.Stages = map[string]pipelines.Stage{}
	for _, f := range factories {
		name, _, _ := strings.Cut(f.Name(), "/")
		config.Stages[name] = pipelines.Stage{Use: f.Name()}
	}
	return config
}

// The stand-in has its documented default size here, which is less than the default margin.
func TestTheReplacementsConform(t *testing.T) {
	eachDevice(t, func(t *testing.T, config pipelines.Config) {
		require.NoError(t, stagetest.Suite{Config: using(config, replacements...), Stages: replacements}.Check(t.Context()))
	})
}

// bellmanCircuit returns a key with masks and without matrices, and an assignment for it.
func bellmanCircuit(t *testing.T) (*groth16.ProvingKey, stages.Values) {
	path := func(name string) string { return filepath.Join(fixture.Root(), "testdata", "bellman", "bits", name) }
	scalars := func(name string) []curve.Scalar { return arith.Scalars(must(os.ReadFile(path(name + ".bin")))) }
	words := func(name string) []uint64 {
		data := must(os.ReadFile(path(name + "_density.bin")))
		words := make([]uint64, len(data)/8)
		must(binary.Decode(data, binary.LittleEndian, words))
		return words
	}
	params := must(bellman.OpenParams(path("circuit.params")))
	t.Cleanup(func() { require.NoError(t, params.Close()) })
	witness := slices.Concat(scalars("inputs"), scalars("aux_values"))
	arith.BLS12381.Fr().FromMontgomeryVector(witness, witness)
	key := must(params.Key(bellman.Density{AAux: words("a_aux"), BInput: words("b_input"), BAux: words("b_aux")}))
	return key, stages.Values{Witness: witness, A: scalars("a"), B: scalars("b")}
}

func TestEachStageCanBeReplacedAloneInEveryFamily(t *testing.T) {
	registry := new(stage.Registry)
	require.NoError(t, registry.Register(slices.Concat(stages.Factories(), replacements)...))
	setup := gnarktest.New(t, curve.BN254, &gnarktest.Committed{})
	gnarkWitness := setup.Witness(t, (*gnarktest.Committed)(gnarktest.Root(3)))

	eachDevice(t, func(t *testing.T, config pipelines.Config) {
		options := config.BackendOptions()
		options.VRAM, options.VRAMMargin = 2<<30, 1<<20
		backend := must(device.Open(options))
		defer func() { require.NoError(t, backend.Close()) }()
		zkey := must(circom.OpenKey(fixture.Nested.Key()))
		defer func() { require.NoError(t, zkey.Close()) }()
		params, values := bellmanCircuit(t)
		sources := map[*groth16.ProvingKey]stages.Source{zkey: stages.WitnessFile(fixture.Nested.Witness()), params: values}

		for _, f := range replacements {
			t.Run(f.Name(), func(t *testing.T) {
				prover := must(pipelines.Open(using(config, f), pipelines.WithBackend(backend), pipelines.WithRegistry(registry)))
				defer func() { require.NoError(t, prover.Close()) }()
				for provingKey, source := range sources {
					key := must(prover.Load(t.Context(), provingKey, gpu.LoadOptions{}))
					defer func() { require.NoError(t, key.Close()) }()
					result, err := prover.Prove(t.Context(), key, source)
					require.NoError(t, err)
					require.NoError(t, groth16.Verify(key.Groth16().VerifyingKey, result.Public, result.Proof))
				}

				forGnark := must(gnark.Open(gnark.Options{Config: using(config, f), Backend: backend, Registry: registry}))
				defer func() { require.NoError(t, forGnark.Close()) }()
				key := must(forGnark.LoadKey(t.Context(), setup.System, setup.PK))
				defer func() { require.NoError(t, key.Close()) }()
				proof, err := forGnark.Prove(t.Context(), key, gnarkWitness, gnark.WithVerifyingKey(setup.VK))
				require.NoError(t, err)
				require.NoError(t, setup.Verify(proof, gnarkWitness))
			})
		}
	})
}
