package pipelines_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

func defined[In, Out any](name string, s stage.Stage[In, Out]) stage.Factory {
	return stage.Define(name, "", stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[In, Out], error) { return s, nil })
}

func passing[T any](name string, needs ...stage.Need) stage.Factory {
	return defined(name, stage.Func(func(_ context.Context, _ stage.Item, v T) (T, error) { return v, nil }, needs...))
}

func registryWith(t *testing.T, factories ...stage.Factory) *stage.Registry {
	registry := new(stage.Registry)
	require.NoError(t, registry.Register(append(stages.Factories(), factories...)...))
	return registry
}

func TestAStageOnAnEdge(t *testing.T) {
	registry := registryWith(t, passing[stages.Uploaded]("check"), passing[*gpu.Split]("look"), passing[stages.Result]("audit"), passing[stages.HSum]("h"))
	for name, c := range map[string]struct {
		set  []string
		want map[string]string // each node's inputs, and its group after a semicolon
	}{
		"covers both branches of a fork": {
			[]string{"stages.check.after=[prestage-upload]"}, map[string]string{"ntt": "check;", "split-msm": "check;"},
		},
		"covers the branch that the settings leave out": {
			[]string{"stages.check.after=[prestage-upload]", "stages.ntt.after=[check]"}, map[string]string{"ntt": "check;", "split-msm": "check;"},
		},
		"covers a branch that another pipeline adds": {
			[]string{"pipeline=hybrid", "stages.look.after=[split-msm]", "stages.tail-msm.after=[look]"}, map[string]string{"tail-g2": "look;"},
		},
		"lines up with another": {
			[]string{"stages.check.after=[prestage-upload]", "stages.second={use: check, after: [prestage-upload]}"},
			map[string]string{"second": "check;", "ntt": "second;", "split-msm": "second;"},
		},
		"comes before verify": {[]string{"stages.audit.after=[assemble]"}, map[string]string{"verify": "audit;"}},
		"comes before verify under any name": {
			[]string{"stages.wrap={use: audit, after: [assemble]}", "stages.audit.after=[verify]"},
			map[string]string{"wrap": "assemble;", "verify": "wrap;", "audit": "verify;"},
		},
		"joins the group around it": {
			[]string{"pipeline=low-memory", "stages.check.after=[prestage-upload]", "stages.a-second={use: check, after: [check]}"},
			map[string]string{"check": "prestage-upload;on-card", "a-second": "check;on-card", "ntt": "a-second;on-card", "split-msm": "a-second;on-card"},
		},
		"stays out of the group before it": {
			[]string{"pipeline=interlock", "stages.h.after=[h-msm]"}, map[string]string{"h": "h-msm;", "assemble": "h,tail-msm;"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			checked, err := mustLoad(t, set(c.set...)).Topology(registry)
			require.NoError(t, err)
			got := map[string]string{}
			for _, n := range topology.Nodes(checked) {
				got[n.Name] = strings.Join(n.After, ",") + ";" + n.Group
			}
			assert.Subset(t, got, c.want)
		})
	}
}

func TestCapabilities(t *testing.T) {
	registry := registryWith(t, defined("plain", stages.NTT()), defined("other", stages.NTT()).WithCapabilities(groth16.Coefficients),
		passing[stages.Uploaded]("kernel", stage.Fixed(stage.GPU, 1)), stage.DefineJoin("own", "", stage.NoOptions{},
			func(stage.NoOptions) (stage.Join[stages.HSum, stages.WitnessSums, stages.Result], error) {
				return stages.Assemble(), nil
			}))
	usual := open(t, onCPU)
	with := func(settings ...string) *pipelines.Prover {
		return open(t, mustLoad(t, set(settings...)), pipelines.WithRegistry(registry), pipelines.WithBackend(usual.Backend()))
	}
	key, witness := load(t, usual, fixture.Multiplier)

	t.Run("that a stage lacks are named in the plan", func(t *testing.T) {
		own, _ := load(t, with("stages.ntt.use=plain", "stages.assemble.use=own"), fixture.Multiplier)
		assert.Equal(t, "the stage ntt does not declare groth16.PreparedRows", own.Plan().Off[gpu.PreparedPoints])
		assert.Contains(t, own.Plan().String(), "skipped B in G1: off, because the stage assemble does not declare gpu.SkippedB1")
		assert.False(t, usual.PlansLike(with("stages.kernel.after=[prestage-upload]")))
		assert.True(t, usual.PlansLike(with("pipeline=hybrid")))
	})
	t.Run("keep out a key that was loaded for other stages", func(t *testing.T) {
		_, err := with("stages.assemble.use=own").Prove(t.Context(), key, witness)
		assert.ErrorContains(t, err, "load it again, because the stage assemble")
	})
	t.Run("keep out a key whose form the ntt does not give", func(t *testing.T) {
		_, err := with("stages.ntt.use=other").LoadKey(t.Context(), fixture.Multiplier.Key())
		requireFault(t, err, "stages.ntt.use", "does not give the quotient as coset values")
	})
}

func TestWorkersThatAreSetStayAsSet(t *testing.T) {
	for setting, want := range map[string]int{"stages.synthesize.queue=1": 4, "stages.synthesize.workers=1": 1} {
		checked, err := mustLoad(t, set(setting)).Topology(nil)
		require.NoError(t, err)
		assert.Equal(t, []string{topology.Input}, topology.Nodes(checked)[0].After)
		assert.Equal(t, want, topology.Nodes(checked)[0].Workers)
	}
}
