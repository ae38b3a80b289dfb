package timeline_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/timeline"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/tracing"
)

func TestPageOfProofsOnACard(t *testing.T) {
	t.Setenv("OTEL_TRACES_EXPORTER", "none")
	session, err := tracing.Start(t.Context(), tracing.Options{Record: true})
	require.NoError(t, err)
	prover, err := pipelines.Open(pipelines.Config{
		Device: "cuda:0", Driver: cudatest.Driver(t, cudatest.Config{}), Resources: pipelines.Resources{VRAM: 2 * pipelines.GiB, VRAMMargin: pipelines.MiB},
	}, pipelines.WithTracerProvider(session.Provider()))
	require.NoError(t, err)
	key, err := prover.LoadKey(t.Context(), fixture.Nested.Key())
	require.NoError(t, err)
	_, err = prover.ProveAll(t.Context(), key, slices.Repeat([]stages.Source{stages.WitnessFile(fixture.Nested.Witness())}, 4))
	require.NoError(t, errors.Join(err, prover.Close(), session.Close()))
	trace, err := timeline.FromSpans(session.TakeSpans())
	require.NoError(t, err)

	// Which spans lie under the pointer depends on the timing, but the job and the card's pools always do.
	s := browse(t, trace, "card")
	assert.Positive(t, s.Coloured)
	assert.Regexp(t, `(?s)job.*\ngpu\|\d slots? at .*\nvram\|`, strings.Join(s.Tips, "\n"))
}
