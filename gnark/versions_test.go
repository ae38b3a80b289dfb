package gnark

import (
	"math/big"
	"testing"

	"github.com/provegraph/provegraph/internal/gnarktest/gadgets"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/rangecheck"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

func openKey(t *testing.T, path string) *gnarkview.FileKey {
	pk, err := gnarkfile.OpenProvingKey(path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, pk.Close()) })
	return pk
}

func readSetup(t *testing.T, files gnarktest.Written) gnarktest.Setup {
	s := gnarktest.Setup{Curve: curve.BN254}
	var err error
	s.System, err = gnarkfile.ReadSystem(files.System())
	require.NoError(t, err)
	s.PK = openKey(t, files.ProvingKey())
	s.VK, err = gnarkfile.ReadVerifyingKey(files.VerifyingKey())
	require.NoError(t, err)
	return s
}

func TestFilesOfEachVersion(t *testing.T) {
	own, _ := gnarktest.Versions()
	all := []gnarktest.Written{{Version: own, Circuit: "emulated"}}
	for _, version := range []string{"v0.11.0", gnarktest.Default, gnarktest.Newest} {
		all = append(all, gnarktest.Written{Version: version, Circuit: "square"}, gnarktest.Written{Version: version, Circuit: "lookup"})
	}
	for _, files := range all {
		t.Run("proves "+files.String(), func(t *testing.T) {
			r := newRig(t, onAnyDevice(), readSetup(t, files))
			r.proveAll(t, roots(4)...)
			_, err := r.prover.Prove(t.Context(), r.key, r.Witness(t, &gnarktest.Square{X: 3, Y: 10}), WithVerifyingKey(r.VK))
			require.ErrorAs(t, err, new(*SolverError))
			require.NotContains(t, err.Error(), "compiled the circuit")
		})
	}
	t.Run("proves a circuit with GKR concurrently", func(t *testing.T) {
		system, err := gnarkfile.ReadSystem(gnarktest.Written{Version: own, Circuit: "gkr"}.System())
		require.NoError(t, err)
		view, err := gnarkview.SystemOf(system)
		require.NoError(t, err)
		require.True(t, view.HasGKR())
		pk, vk, err := gnarkgroth16.Setup(system)
		require.NoError(t, err)
		newRig(t, onAnyDevice(), gnarktest.Setup{Curve: curve.BN254, System: system, PK: pk, VK: vk}).proveAll(t, roots(8)...)
	})
}

func TestAFailureNamesAnotherVersion(t *testing.T) {
	own, other := gnarktest.Versions()
	setup := readSetup(t, gnarktest.Written{Version: own, Circuit: "emulated"})
	system, err := gnarkview.SystemOf(setup.System)
	require.NoError(t, err)
	system.GnarkVersion = other[1:]
	r, want := newRig(t, onCPU, setup), "gnark "+other+" compiled the circuit, and this program has gnark "+own

	_, err = r.prover.Prove(t.Context(), r.key, r.Witness(t, &gnarktest.Square{X: 3, Y: 10}), WithVerifyingKey(r.VK))
	require.ErrorAs(t, err, new(*SolverError))
	require.ErrorContains(t, err, want)

	system.MHintsDependencies[1] = gnarkview.Module + "std/math/emulated.removedHint"
	_, err = r.prover.Prove(t.Context(), r.key, r.Witness(t, gnarktest.Root(3)), WithVerifyingKey(r.VK))
	require.ErrorAs(t, err, new(*groth16.InputError))
	require.ErrorContains(t, err, "removedHint")
	require.ErrorContains(t, err, want)
}

func TestFastHints(t *testing.T) {
	own, _ := gnarktest.Versions()
	r := newRig(t, onCPU, readSetup(t, gnarktest.Written{Version: own, Circuit: "lookup"}))
	good := r.Witness(t, gnarktest.Root(3))
	replace := func(name string, hint solver.Hint) backend.ProverOption {
		var options []solver.Option
		for id, used := range r.key.system.MHintsDependencies {
			if used == name {
				options = append(options, solver.OverrideHint(id, hint))
			}
		}
		return backend.WithSolverOptions(options...)
	}

	t.Run("are named when they fail", func(t *testing.T) {
		r := newRig(t, onCPU, gnarktest.New(t, curve.BN254, gadgets.New(func(api frontend.API, x, _ frontend.Variable) error {
			rangecheck.New(api).Check(x, 16)
			return nil
		})))
		// The limbs add up, so the first to fail is the hint that looks them up.
		oneLimb := func(_ *big.Int, in, out []*big.Int) error {
			out[0].Set(in[2])
			return nil
		}
		_, err := r.prover.Prove(t.Context(), r.key, r.Witness(t, gnarktest.Root(gnarktest.Secret)), WithVerifyingKey(r.VK), replace(gnarkview.DecomposeHint, oneLimb))
		require.ErrorContains(t, err, "countHint failed")
	})
	t.Run("are guarded once an option replaces them", func(t *testing.T) {
		_, err := r.prover.Prove(t.Context(), r.key, good, WithVerifyingKey(r.VK), replace(gnarkview.BitsHint, func(_ *big.Int, _, _ []*big.Int) error { panic("replaced") }))
		require.ErrorContains(t, err, "nBits failed")
	})
}
