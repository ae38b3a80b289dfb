package bench_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/provegraph/provegraph/cli/internal/bench"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/pipelines"
)

func TestService(t *testing.T) {
	backend, err := device.Open(device.Options{Device: "cpu"})
	require.NoError(t, err)
	defer func() { assert.NoError(t, backend.Close()) }()
	setting, options := bench.Setting{Backend: backend, Tracer: noop.NewTracerProvider()}, bench.ServiceOptions{Curve: curve.BN254, LogSize: 3, Jobs: 2, Proofs: 10, Dir: t.TempDir()}

	report, err := bench.Service(t.Context(), setting, options)
	require.NoError(t, err)
	for _, row := range []bench.Throughput{report.Library, report.Disk, report.Service} {
		assert.GreaterOrEqual(t, row.Count, 10)
		assert.Positive(t, row.PerSecond)
	}
	assert.Len(t, report.Heap, 5)
	assert.Regexp(t, `The service reaches \d+\.\d% of the lesser`, report.Text())

	setting.Config.Stages = map[string]pipelines.Stage{"verify": {Remove: true}}
	_, err = bench.Service(t.Context(), setting, options)
	assert.ErrorContains(t, err, "no verify stage")
	left, err := os.ReadDir(options.Dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
