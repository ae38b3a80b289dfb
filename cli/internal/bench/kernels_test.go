//go:build linux

package bench

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
)

func TestKernelsChecksAndReportsEveryKindOfWork(t *testing.T) {
	report, err := Kernels(t.Context(), KernelOptions{Driver: cudatest.Driver(t, cudatest.Config{}), LogSize: 5, Repeats: 1})
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, report.WriteText(&text))
	for _, name := range []string{"bn254 G1 MSM 2^5", "bls12-381 G2 MSM 2^5", "bls12-381 NTT 2^5, inverse"} {
		require.Contains(t, text.String(), name)
	}
}
