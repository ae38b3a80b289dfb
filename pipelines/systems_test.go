package pipelines_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages/plonk"
)

func TestOneConfigurationHasAGraphForEachKindOfProof(t *testing.T) {
	both, err := pipelines.Load(pipelines.Sources{Set: []string{
		"device=cpu", "pipeline=low-memory", "stages.h-msm.queue=7", "graphs.plonk.stages.commit-h.workers=9", "graphs.plonk.max-in-flight=3",
	}})
	require.NoError(t, err)
	swapped, err := both.For("plonk")
	require.NoError(t, err)
	var text bytes.Buffer
	require.NoError(t, swapped.WriteYAML(&text))
	path := filepath.Join(t.TempDir(), "written.yaml")
	require.NoError(t, os.WriteFile(path, text.Bytes(), 0o600))
	written, err := pipelines.Load(pipelines.Sources{File: path})
	require.NoError(t, err)

	for _, config := range []pipelines.Config{both, swapped, written} {
		own, err := config.For("plonk")
		require.NoError(t, err)
		assert.Equal(t, []any{"plonk", "cpu", 3, 9}, []any{own.Pipeline, own.Device, own.MaxInFlight, own.Stages["commit-h"].Workers})
		own, err = config.For("hybrid")
		require.NoError(t, err)
		assert.Equal(t, []any{"low-memory", 2, 7}, []any{own.Pipeline, own.MaxInFlight, own.Stages["h-msm"].Queue})

		prover, err := pipelines.Open(config)
		require.NoError(t, err)
		runner, err := pipelines.NewRunner[plonk.Job, plonk.Result](config, pipelines.WithBackend(prover.Backend()))
		require.NoError(t, err)
		assert.Contains(t, prover.Topology().Text(), "on-card")
		assert.Regexp(t, `commit-h.*\b9\b`, runner.Topology().Text())
		require.NoError(t, runner.Close())
		require.NoError(t, prover.Close())
	}
}

func TestAFaultInAnotherGraphIsNamed(t *testing.T) {
	for setting, want := range map[string]string{
		"graphs.plonk.stages.quotient.after=[gather]": "graphs.plonk.stages.quotient.after",
		"graphs.plonk.stages.comit-h.workers=2":       `graphs.plonk.stages.comit-h: unknown stage (did you mean "commit-h"?)`,
		"graphs.plonc.max-in-flight=1":                `graphs.plonc.pipeline: unknown pipeline "plonc"`,
		"graphs.hybrid.max-in-flight=1":               "graphs.hybrid: it makes the same kind of proof as the pipeline prestage",
	} {
		config, err := pipelines.Load(pipelines.Sources{Set: []string{"device=cpu", setting}})
		require.NoError(t, err)
		_, err = config.Topology(nil)
		assert.ErrorContains(t, err, want)
		_, err = pipelines.Open(config)
		assert.ErrorContains(t, err, want)
	}
}
