//go:build linux

package plonk

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	bn254 "github.com/consensys/gnark/backend/plonk/bn254"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

func TestGnarksContractAcceptsTheProofs(t *testing.T) {
	if testing.Short() {
		t.Skip("solc takes seconds to start")
	}
	s := setUpWith(t, must(sharedProver())(t), curve.BN254, new(gnarktest.Committed))
	var contract bytes.Buffer
	require.NoError(t, s.VK.ExportSolidity(&contract))
	path := filepath.Join(t.TempDir(), "verifier.sol")
	require.NoError(t, os.WriteFile(path, contract.Bytes(), 0o600))
	proof := must(Prove(s.System, s.PK, s.Witness(t, gnarktest.Root(3))))(t).(*bn254.Proof).MarshalSolidity()
	require.Equal(t, []string{"true", "false"}, fixture.EVMWith(t, "testdata", path, fmt.Sprintf("%x 9\n%[1]x 10", proof)))
}
