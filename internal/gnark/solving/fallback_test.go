package solving

import (
	"testing"

	"github.com/consensys/gnark"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

func TestFastHintsReachGnarksSolverUnderTheNamesThatItKnows(t *testing.T) {
	own, _ := gnarktest.Versions()
	system, err := gnarkfile.ReadUnchecked(gnarktest.Written{Version: own, Circuit: "lookup"}.System())
	require.NoError(t, err)
	config, err := solver.NewConfig()
	require.NoError(t, err)
	require.NoError(t, (&run{Task: Task{System: system}}).bindHints(t.Context(), config.HintFunctions, true))
	var unwrapped, want []string
	for id, name := range system.MHintsDependencies {
		if solver.GetHintName(config.HintFunctions[id]) == name {
			unwrapped = append(unwrapped, name)
		}
	}
	if gnark.Version.Minor >= 15 {
		want = []string{gnarkview.BitsHint, gnarkview.CountHint, gnarkview.DecomposeHint}
	}
	require.ElementsMatch(t, want, unwrapped)
}
