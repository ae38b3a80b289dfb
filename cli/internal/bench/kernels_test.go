//go:build linux

package bench

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/gpu/device"
)

func TestKernelsChecksAndReportsEveryKindOfWork(t *testing.T) {
	report, err := Kernels(t.Context(), KernelOptions{Device: device.Options{Driver: cudatest.Driver(t, cudatest.Config{}), VRAMMargin: 4 << 20}, LogSize: 5, Repeats: 1})
	require.NoError(t, err)
	for _, name := range []string{"bn254 G1 MSM 2^5", "bls12-381 G2 MSM 2^5", "bls12-381 NTT 2^5, inverse"} {
		require.Contains(t, report.Text(), name)
	}
}
