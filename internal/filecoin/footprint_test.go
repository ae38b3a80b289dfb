package filecoin

import (
	"testing"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/filecoin/circuit"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/internal/workload"
)

// The memory that a key needs does not depend on its points, so these keys have meaningless ones.
func TestLargeProofsFitOnSmallCards(t *testing.T) {
	if testing.Short() {
		t.Skip("it records the circuits of 32 GiB")
	}
	for kind, vram := range map[sector.Kind]int64{sector.PoRep: 11 << 30, sector.Snap: 11 << 30, sector.Window: 15 << 30} {
		c, err := sector.Parse(kind.String(), "32GiB")
		require.NoError(t, err)
		s := circuit.Record(c)
		key := newKey(s, workload.NewCeremony(s.A.Rows(), "test").Key(workload.Polynomials{
			Inputs: s.Inputs, Variables: s.Variables, InA: s.Density(s.A), InB: s.Density(s.B), At: func(int, int) fr.Element { return fr.One() },
		}))
		needs, err := layout.FootprintOf(key.proving)
		require.NoError(t, err)
		assert.LessOrEqual(t, needs.LeastVRAM, vram, kind)
	}
}
