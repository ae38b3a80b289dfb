//go:build linux

package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/stagetest"
)

func configure(t *testing.T, device string) pipelines.Config {
	config, err := pipelines.Load(pipelines.Sources{
		File: "provegraph.yaml",
		Set:  []string{"device=" + device, "resources={vram: 2GiB, vram-margin: 1MiB}"},
	})
	require.NoError(t, err)
	if device != "cpu" {
		// The stand-in compiles the kernel's source; a card loads the PTX.
		source, err := os.ReadFile("kernel.cu")
		require.NoError(t, err)
		config.Driver = cudatest.Driver(t, cudatest.Config{Kernels: []string{string(source)}})
	}
	return config
}

func TestRangeCheck(t *testing.T) {
	const circuit = "../../testdata/circom/multiplier-bn254/"
	registry := new(stage.Registry)
	require.NoError(t, registry.Register(append(stages.Factories(), rangeCheck)...))

	for _, device := range []string{"cpu", "cuda:0"} {
		t.Run("conforms on "+device, func(t *testing.T) {
			require.NoError(t, stagetest.Suite{Config: configure(t, device), Stages: []stage.Factory{rangeCheck}}.Check(t.Context()))
		})
		t.Run("counts values of r or more on "+device, func(t *testing.T) {
			prover, err := pipelines.Open(configure(t, device), pipelines.WithRegistry(registry))
			require.NoError(t, err)
			defer func() { require.NoError(t, prover.Close()) }()
			key, err := prover.LoadKey(t.Context(), circuit+"circuit.zkey")
			require.NoError(t, err)
			witness, err := circom.ReadWitness(circuit+"witness.wtns", key.Groth16())
			require.NoError(t, err)

			r := modulus(curve.BN254)
			require.Equal(t, curve.BN254.Modulus(), r.Big())
			witness[1], witness[2], witness[3] = r, curve.Scalar{3: 1 << 63}, curve.Scalar{r[0] - 1, r[1], r[2], r[3]}
			_, err = prover.Prove(t.Context(), key, stages.Values{Witness: witness})
			require.ErrorContains(t, err, "2 witness value(s) are outside")
		})
	}
}
