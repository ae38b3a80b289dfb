package pipelines_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

func TestAGraphTakesOnlyTheShortcutsThatItsStagesKnow(t *testing.T) {
	registry := new(stage.Registry)
	require.NoError(t, registry.Register(append(stages.Factories(),
		stage.Define("my-h", "", struct{}{}, func(struct{}) (stage.Stage[stages.Quotient, stages.HSum], error) { return stages.HMSM(), nil }),
		stage.Define("my-source", "", struct{}{}, func(struct{}) (stage.Stage[stages.Partition, stages.Assignment], error) {
			return stages.Synthesize(), nil
		}),
	)...))
	for name, c := range map[string]struct {
		set  []string
		want gpu.Shortcuts
	}{
		"the default":                 {nil, gpu.Shortcuts{NoB1: true, Prepared: true, Packed: true}},
		"a plug-in for H":             {[]string{"stages.h-msm.use=my-h"}, gpu.Shortcuts{}},
		"a plug-in before the upload": {[]string{"stages.synthesize.use=my-source"}, gpu.Shortcuts{NoB1: true, Prepared: true}},
		"A and B1 in different stages": {[]string{
			"stages.tail-msm.options.queries=[a, l]", "stages.tail-b={use: tail-msm/cpu, after: [split-msm], options: {queries: [b1, b2]}}",
			"stages.add-sums.after=[tail-msm, tail-b]", "stages.assemble.after=[h-msm, add-sums]",
		}, gpu.Shortcuts{Prepared: true}},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := pipelines.Load(pipelines.Sources{Set: append(c.set, "device=cpu")})
			require.NoError(t, err)
			prover, err := pipelines.Open(config, pipelines.WithRegistry(registry))
			require.NoError(t, err)
			defer func() { require.NoError(t, prover.Close()) }()
			assert.Equal(t, c.want, prover.Shortcuts())
			key, err := prover.LoadKey(t.Context(), fixture.Chain.Key())
			require.NoError(t, err)
			result, err := prover.Prove(t.Context(), key, stages.WitnessFile(fixture.Chain.Witness()))
			require.NoError(t, err)
			assert.True(t, result.Verified)
		})
	}
}

// The key's alpha is changed to cancel the witness's sum for A, so its proofs do not verify. But
// e(A, B) / e(C, δ) is the same for every blinding of one witness.
func TestAProofWhoseAIsInfinityIsBlindedWithB1(t *testing.T) {
	key, err := circom.OpenKey(fixture.Chain.Key())
	require.NoError(t, err)
	defer func() { require.NoError(t, key.Close()) }()
	witness, err := circom.ReadWitness(fixture.Chain.Witness(), key)
	require.NoError(t, err)
	sum := key.Curve.Infinity(groth16.G1)
	for i, value := range witness {
		sum = sum.Add(key.A.Points.(groth16.Points).At(i).Mul(value))
	}
	key.Alpha1, key.VerifyingKey = sum.Neg(), nil

	prover, err := pipelines.Open(pipelines.Config{Device: "cpu", Stages: map[string]pipelines.Stage{"verify": {Remove: true}}})
	require.NoError(t, err)
	defer func() { require.NoError(t, prover.Close()) }()
	require.True(t, prover.Shortcuts().NoB1)
	loaded, err := prover.LoadProvingKey(t.Context(), key, nil)
	require.NoError(t, err)
	drawn, err := prover.Prove(t.Context(), loaded, stages.Values{Witness: witness})
	require.NoError(t, err)
	given, err := prover.Prove(t.Context(), loaded, stages.Values{Witness: witness}, pipelines.WithBlinding(groth16.NewBlinding(key.Curve)))
	require.NoError(t, err)
	p, q := drawn.Proof, given.Proof
	assert.False(t, p.A.IsInfinity())
	assert.True(t, arith.ID(key.Curve).Pairing().IsOne(
		slices.Concat(p.A.Bytes(), q.A.Neg().Bytes(), q.C.Add(p.C.Neg()).Bytes()), slices.Concat(p.B.Bytes(), q.B.Bytes(), key.Delta2.Bytes())))
}
