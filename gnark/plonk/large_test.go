//go:build linux

package plonk

import (
	"testing"

	gnarkplonk "github.com/consensys/gnark/backend/plonk"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/scs"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/gnarktest/gadgets"
	"github.com/provegraph/provegraph/pipelines"
)

// setUpWith is [gnarktest.NewPlonk] with our own keys, which are quicker to make.
func setUpWith(t testing.TB, prover *Prover, c curve.Curve, circuit frontend.Circuit) gnarktest.Plonk {
	system := must(frontend.Compile(c.Modulus(), scs.NewBuilder, circuit, frontend.IgnoreUnconstrainedInputs()))(t)
	pk, vk, err := prover.Setup(system)
	require.NoError(t, err)
	return gnarktest.Plonk{Curve: c, System: system, PK: pk, VK: vk}
}

func TestLargeGadgets(t *testing.T) {
	fixture.Slow(t)
	config := onCPU
	if cudatest.OnCard() {
		config = pipelines.Config{Device: "cuda:0"}
	}
	r := newRig(t, config)
	for c, gadget := range map[curve.Curve]gadgets.Gadget{curve.BN254: gadgets.SHA256, curve.BLS12381: gadgets.ECDSA} {
		circuit, assignment := gadget(t)
		s := setUpWith(t, r.Prover, c, circuit)
		r.proveAll(t, s, r.load(t, s), []frontend.Circuit{assignment})
	}
}

// BenchmarkGadgets times whole proofs, solver included, by gnark's prover and by ours on the device that
// PROVEGRAPH_DEVICE names. Ours include their verification. gnark's verifier checks each of both afterwards.
func BenchmarkGadgets(b *testing.B) {
	prover := must(sharedProver())(b)
	for name, gadget := range gadgets.Large {
		b.Run(name, func(b *testing.B) {
			circuit, assignment := gadget(b)
			s := setUpWith(b, prover, curve.BN254, circuit)
			w, key := s.Witness(b, assignment), must(prover.LoadKey(b.Context(), s.System, s.PK))(b)
			defer func() { require.NoError(b, key.Close()) }()
			b.Logf("%d constraints, on %v", s.System.GetNbConstraints(), prover.Device())
			measure := func(prove func() (gnarkplonk.Proof, error)) func(*testing.B) {
				return func(b *testing.B) {
					var proofs []gnarkplonk.Proof
					for b.Loop() {
						proofs = append(proofs, must(prove())(b))
					}
					for _, proof := range proofs {
						require.NoError(b, s.Verify(proof, w))
					}
				}
			}
			ours := func() (gnarkplonk.Proof, error) { return prover.Prove(b.Context(), key, w) }
			must(ours())(b) // which derives the key's polynomials
			b.Run("provegraph", measure(ours))
			b.Run("gnark", measure(func() (gnarkplonk.Proof, error) { return gnarkplonk.Prove(s.System, s.PK, w) }))
		})
	}
}
