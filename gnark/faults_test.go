//go:build linux

package gnark

import (
	"testing"

	bn254 "github.com/consensys/gnark/backend/groth16/bn254"
	"github.com/consensys/gnark/frontend"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/gnark/solving"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

func TestAWrongProofFromACardIsMadeAgain(t *testing.T) {
	card := standin.New(t, standin.Config{})
	config := pipelines.Config{Device: "cuda", Driver: card.Path, Resources: pipelines.Resources{VRAMMargin: pipelines.MiB}}
	for name, circuit := range map[string]frontend.Circuit{"commitments": new(gnarktest.Committed), "none": new(gnarktest.Square)} {
		t.Run("after a flipped bit, with "+name, func(t *testing.T) {
			r := newRig(t, config, gnarktest.New(t, curve.BN254, circuit))
			card.Flip(1, 2*256+3) // in the secret
			r.proveAll(t, gnarktest.Root(7))
			require.False(t, card.Disarm())
			assert.Len(t, r.named("synthesize"), 2)
		})
		t.Run("before a stale key is blamed, with "+name, func(t *testing.T) {
			stale := gnarktest.New(t, curve.BN254, circuit)
			points := stale.PK.(*bn254.ProvingKey).G1.A
			points[0].Double(&points[0])
			r := newRig(t, config, stale)
			_, err := r.prover.Prove(t.Context(), r.key, r.Witness(t, gnarktest.Root(7)), WithVerifyingKey(r.VK))
			require.ErrorIs(t, err, groth16.ErrInvalidProof)
			assert.NotErrorIs(t, err, pipelines.ErrDeviceFault)
			assert.NotErrorIs(t, err, stages.ErrUnsatisfied)
		})
	}
}

// Without its mask, a commitment would be the same for the same witness, and anyone could test a guess against it.
func TestEachCommitmentIsMaskedAfresh(t *testing.T) {
	r := newRig(t, onCPU, gnarktest.New(t, curve.BN254, new(twoCommitments)))
	w := r.Witness(t, gnarktest.Root(7))
	for name, unknown := range map[string]string{"the compiled solver": "", "gnark's solver": "the test says so"} {
		seen := map[curve.Point]bool{}
		for range 3 {
			s, err := newSource(r.key, w, listOf(WithVerifyingKey(r.VK)))
			require.NoError(t, err)
			if unknown != "" {
				s.Program = &solve.Program{Unknown: unknown}
			}
			_, err = r.prover.Prover.Prove(t.Context(), r.key.loaded.main, s)
			require.NoError(t, err)
			for _, c := range s.commitments {
				seen[c.point] = true
			}
		}
		assert.Len(t, seen, 3*2, name)
	}
}

// twoCommitments has commitments that do not cover each other, so neither's mask changes the other.
type twoCommitments gnarktest.Square

func (c *twoCommitments) Define(api frontend.API) error {
	for _, committed := range []frontend.Variable{c.X, api.Mul(c.X, c.X, c.X)} {
		commitment, err := api.(frontend.Committer).Commit(committed)
		if err != nil {
			return err
		}
		api.AssertIsDifferent(commitment, 0)
	}
	return (*gnarktest.Square)(c).Define(api)
}

type twelveBits struct {
	X frontend.Variable `gnark:",public"`
}

func (c *twelveBits) Define(api frontend.API) error {
	api.ToBinary(c.X, 12)
	return nil
}

func TestCopiesOfASystemShareAKeyAndLeaveThePreparedOneOpen(t *testing.T) {
	setup := gnarktest.New(t, curve.BN254, new(twelveBits))
	w := setup.Witness(t, &twelveBits{5})
	prover, err := Open(Options{Config: pipelines.Config{Device: "cuda", Driver: standin.New(t, standin.Config{}).Path, Resources: pipelines.Resources{VRAMMargin: 1 << 20}}})
	require.NoError(t, err)
	defer func() { require.NoError(t, prover.Close()) }()
	first, err := prover.LoadKey(t.Context(), setup.System, setup.PK, gpu.LoadOptions{LeastPrepared: 1})
	require.NoError(t, err)
	require.True(t, first.Loaded().Plan().Takes(gpu.PreparedPoints))

	view, _, err := gnarkview.KeyOf(setup.PK)
	require.NoError(t, err)
	keys := []*Key{first}
	for range 2 {
		system, err := gnarkview.SystemOf(gnarktest.New(t, curve.BN254, new(twelveBits)).System)
		require.NoError(t, err)
		loaded, err := prover.renew(keys[len(keys)-1].loaded, view, system)
		require.NoError(t, err)
		keys = append(keys, &Key{system, solving.ProgramOf(system), loaded})
	}
	assert.Same(t, keys[1].loaded, keys[2].loaded)
	assert.False(t, keys[1].Loaded().Plan().Takes(gpu.PreparedPoints))
	for _, key := range keys {
		_, err := prover.Prove(t.Context(), key, w, WithVerifyingKey(setup.VK))
		assert.NoError(t, err)
	}
}
