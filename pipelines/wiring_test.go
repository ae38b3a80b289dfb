package pipelines_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// firstOf is a join that gives its first input.
func firstOf[A, B any](name string) stage.Factory {
	return stage.DefineJoin(name, "", stage.NoOptions{}, func(stage.NoOptions) (stage.Join[A, B, A], error) {
		return stage.JoinFunc(func(_ context.Context, _ stage.Item, a A, _ B) (A, error) { return a, nil }), nil
	})
}

func TestWiringOfTheBuiltInStages(t *testing.T) {
	registry := new(stage.Registry)
	require.NoError(t, registry.Register(append(stages.Factories(),
		firstOf[stages.HSum, stages.Quotient]("h-and-quotient"),
		firstOf[stages.Result, stages.Uploaded]("result-and-witness"),
		firstOf[stages.Result, stages.HSum]("result-and-h"),
		stage.Define("my-tail", "", stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[*gpu.Split, stages.WitnessSums], error) {
			return stages.TailMSM(stages.TailOptions{Queries: []string{"b2"}})
		}))...))

	for name, c := range map[string]struct {
		sources    pipelines.Sources
		path, want string
	}{
		"refuses a tail that leaves queries out": {
			set("stages.tail-msm.options.queries=[a, l]"), "stages.tail-msm.options.queries", "no stage finishes b1, b2",
		},
		"refuses two tails that leave one out": {
			set("pipeline=hybrid", "stages.tail-msm.options.queries=[a, b1]"), "stages.tail-msm.options.queries", "no stage finishes l",
		},
		"refuses a query in two tails": {
			set("pipeline=hybrid", "stages.tail-g2.options.queries=[b2, l]"), "stages.tail-g2.options.queries", "l is also in stages.tail-msm.options.queries",
		},
		"refuses one tail's sums by two paths": {
			set("pipeline=hybrid", "stages.again={use: add-sums, after: [add-sums, tail-g2]}", "stages.assemble.after=[h-msm, again]"),
			"stages.tail-g2", "would reach assemble twice",
		},
		"refuses a second quotient": {
			set("stages.again={use: ntt, after: prestage-upload}", "stages.h-and-quotient.after=[h-msm, again]", "stages.assemble.after=[h-and-quotient, tail-msm]"),
			"stages.again.use", "same buffers",
		},
		"refuses a run that would not hold the mutex": {
			set("hold-gpu.host=[synthesize, pin]"), "hold-gpu.host", "none of its stages takes the GPU mutex",
		},
		"refuses a second upload": {
			set("stages.again={use: prestage-upload, after: pin}", "stages.split-msm.after=again"), "stages.again.use", "same buffers",
		},
		"refuses a second split": {
			set("pipeline=hybrid", "stages.again={use: split-msm, after: prestage-upload}", "stages.tail-g2.after=again"), "stages.again.use", "same buffers",
		},
		"refuses a reader of the witness after assemble": {
			set("stages.result-and-witness.after=[verify, prestage-upload]"), "stages.result-and-witness.after", "assemble returns that memory",
		},
		"refuses a reader of the quotient beside assemble": {
			set("stages.beside={use: h-msm, after: ntt}", "stages.result-and-h.after=[verify, beside]"), "stages.beside.after", "assemble returns that memory",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := mustLoad(t, c.sources).Topology(registry)
			requireFault(t, err, c.path, c.want)
		})
	}
	for name, sources := range map[string]pipelines.Sources{
		"leaves a plug-in's queries to it":  set("pipeline=hybrid", "stages.tail-g2={use: my-tail, options: {queries: null}}"),
		"lets a sum be read after assemble": set("stages.result-and-h.after=[verify, h-msm]"),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := mustLoad(t, sources).Topology(registry)
			assert.NoError(t, err)
		})
	}
}
