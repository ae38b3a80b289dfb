package stagetest_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"testing"
	"time"

	"github.com/provegraph/provegraph/stages/plonk"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/stagetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A flaw may spoil the sum of an H-MSM that is otherwise right.
type flaw func(ctx context.Context, p stages.Partition, sum *curve.Point) error

func suiteWith(f flaw) stagetest.Suite {
	reference := stages.HMSM()
	run := func(ctx context.Context, item stage.Item, q stages.Quotient) (stages.HSum, error) {
		p, err := stage.InputOf[stages.Partition](item)
		if err != nil {
			return stages.HSum{}, err
		}
		sum, err := reference.Run(ctx, item, q)
		return sum, errors.Join(f(ctx, p, &sum.H), err)
	}
	factory := stage.Define("flawed", "", stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[stages.Quotient, stages.HSum], error) {
		return stage.Func(run, stage.Fixed(stage.GPU, 1)), nil
	})
	return stagetest.Suite{
		Config: pipelines.Config{Device: "cpu", Stages: map[string]pipelines.Stage{"h-msm": {Use: "flawed"}}},
		Stages: []stage.Factory{factory},
	}
}

func flawless(context.Context, stages.Partition, *curve.Point) error { return nil }

func TestCheckPassesASoundStage(t *testing.T) {
	require.NoError(t, suiteWith(flawless).Check(t.Context()))
}

func TestCheckFails(t *testing.T) {
	negated := func(_ context.Context, p stages.Partition, sum *curve.Point) error {
		if p.Key.Groth16().Curve == curve.BLS12381 && *sum != (curve.Point{}) {
			*sum = sum.Neg()
		}
		return nil
	}
	var spoilt atomic.Bool

	for name, c := range map[string]struct {
		flaw flaw
		want string
	}{
		"a sum that is wrong on one curve": {negated, "bls12-381, 1 constraint(s): results: valid witnesses failed"},
		"a panic": {
			func(context.Context, stages.Partition, *curve.Point) error { panic("oh") },
			"results: valid witnesses failed: stage h-msm",
		},
		"a stage that a cancellation spoils": {func(ctx context.Context, _ stages.Partition, _ *curve.Point) error {
			if spoilt.Swap(ctx.Err() != nil) {
				return errors.New("spoilt")
			}
			return nil
		}, "after cancellation at h-msm"},
		"memory that is not given back": {func(_ context.Context, p stages.Partition, _ *curve.Point) error {
			_, err := p.Key.Backend().Pin(4096)
			return err
		}, "bytes of host-memory did not come back"},
		"a write to the caller's witness": {func(_ context.Context, p stages.Partition, _ *curve.Point) error {
			if v, ok := p.Source.(stages.Values); ok {
				v.Witness[0][0] = 2
			}
			return nil
		}, "the caller's witness was changed"},
		"a witness value in a span": {func(ctx context.Context, p stages.Partition, _ *curve.Point) error {
			if v, ok := p.Source.(stages.Values); ok {
				trace.SpanFromContext(ctx).SetAttributes(attribute.String("x", v.Witness[3].Big().String()))
			}
			return nil
		}, "secrecy"},
		"r in an error": {func(_ context.Context, p stages.Partition, _ *curve.Point) error {
			return fmt.Errorf("%x", p.Blinding.R.Big())
		}, "secrecy"},
	} {
		t.Run(name, func(t *testing.T) {
			suite := suiteWith(c.flaw)
			// In one run of stages, no flaw races with the other branch.
			suite.Config.Pipeline = "low-memory"
			require.ErrorContains(t, suite.Check(t.Context()), c.want)
		})
	}

	t.Run("a wrong sum that no verify stage catches", func(t *testing.T) {
		suite := suiteWith(func(_ context.Context, p stages.Partition, sum *curve.Point) error {
			*sum = p.Key.Groth16().Curve.Generator(gpu.H.Group())
			return nil
		})
		suite.Config.Stages["verify"] = pipelines.Stage{Remove: true}
		require.ErrorContains(t, suite.Check(t.Context()), "differs from the reference")
	})
	t.Run("a stage that never returns", func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		suite := suiteWith(func(context.Context, stages.Partition, *curve.Point) error {
			<-release
			return nil
		})
		suite.Patience = time.Millisecond
		require.ErrorContains(t, suite.Check(t.Context()), "the job did not end")
	})
	t.Run("a graph that does not use the stage", func(t *testing.T) {
		suite := suiteWith(flawless)
		suite.Config.Stages = nil
		require.EqualError(t, suite.Check(t.Context()), "the graph does not use flawed")
	})
}

func TestCheckOfPlonk(t *testing.T) {
	check := func(flaw func(context.Context, plonk.Job, *plonk.CommittedQuotient), more map[string]pipelines.Stage) error {
		run := func(ctx context.Context, item stage.Item, q plonk.CommittedQuotient) (plonk.CommittedQuotient, error) {
			job, err := stage.InputOf[plonk.Job](item)
			flaw(ctx, job, &q)
			return q, err
		}
		factory := stage.Define("flawed", "", stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[plonk.CommittedQuotient, plonk.CommittedQuotient], error) {
			return stage.Func(run), nil
		})
		config := pipelines.Config{Pipeline: "plonk", Device: "cpu", Stages: map[string]pipelines.Stage{"flawed": {After: []string{"commit-h"}}}}
		maps.Copy(config.Stages, more)
		return stagetest.Suite{Config: config, Stages: []stage.Factory{factory}}.Check(t.Context())
	}
	sound := func(context.Context, plonk.Job, *plonk.CommittedQuotient) {}
	require.NoError(t, check(sound, nil))
	require.ErrorContains(t, check(sound, map[string]pipelines.Stage{"verify": {Remove: true}}), "failure: the job gave a proof")
	require.ErrorContains(t, check(func(_ context.Context, _ plonk.Job, q *plonk.CommittedQuotient) { q.Proof.H[2] = q.Proof.H[2].Neg() }, nil),
		"bn254, 2 rows: results: valid witnesses failed")
	require.ErrorContains(t, check(func(ctx context.Context, j plonk.Job, _ *plonk.CommittedQuotient) {
		trace.SpanFromContext(ctx).SetAttributes(attribute.String("x", j.Blinding.Z[2].Big().String()))
	}, nil), "secrecy")
}
