package timeline_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/timeline"
	"github.com/provegraph/provegraph/stage"
)

func path(r *timeline.Report) (steps []string) {
	for _, s := range r.CriticalPath {
		steps = append(steps, strings.Join(strings.Fields(s.Stage+" "+s.WaitFor+" "+s.Duration.String()), " "))
	}
	return steps
}

func TestReport(t *testing.T) {
	r := twoJobs().run(t).Analyze()
	require.Equal(t, 230*ms, r.Wall)
	require.Len(t, r.Cards, 1)
	card := r.Cards[0]

	t.Run("times the jobs and the gaps between them", func(t *testing.T) {
		assert.Equal(t, timeline.Durations{Count: 2, Total: 130 * ms, Median: 50 * ms, P95: 80 * ms, Max: 80 * ms}, r.Jobs.Latency)
		assert.EqualValues(t, 3, r.Jobs.Items)
		assert.Equal(t, 100*ms, r.Jobs.Gaps.Total)
		assert.Equal(t, 125*ms, card.JobGaps.Total)
	})
	t.Run("tells a stage's work from its waits", func(t *testing.T) {
		compute := r.Stages[1]
		assert.Equal(t, "compute", compute.Name)
		assert.Equal(t, timeline.Durations{Count: 3, Total: 90 * ms, Median: 30 * ms, P95: 30 * ms, Max: 30 * ms}, compute.Work)
		assert.Equal(t, timeline.Durations{Count: 3, Total: 20 * ms, P95: 20 * ms, Max: 20 * ms}, compute.Wait)
		require.Len(t, compute.Waits, 1)
		assert.Equal(t, "gpu", compute.Waits[0].For)
	})
	t.Run("counts kernels as busy, not the mutex", func(t *testing.T) {
		assert.InDelta(t, 75.0/230, card.BusyShare, 1e-9)
		assert.InDelta(t, 75.0/205, card.SteadyShare, 1e-9)
	})
	t.Run("gives every idle moment a cause", func(t *testing.T) {
		idle := map[string]time.Duration{}
		for _, i := range card.Idle {
			idle[i.Cause] = i.Total
		}
		assert.Equal(t, map[string]time.Duration{
			"no job": 110 * ms, "host work in load": 20 * ms, "copy inside the mutex": 15 * ms, "after the last kernel": 10 * ms,
		}, idle)
		assert.Equal(t, timeline.Gap{Start: 70 * ms, Duration: 125 * ms, Cause: "no job"}, card.LongestGaps[0])
	})
	t.Run("lists transfers, pools and samples", func(t *testing.T) {
		assert.Equal(t, []timeline.Transfer{{
			Device: "cuda:0", Direction: "to-device", Content: "witness", MutexHeld: true, Bytes: 75e6, GBPerSecond: 5,
			Time: timeline.Durations{Count: 3, Total: 15 * ms, Median: 5 * ms, P95: 5 * ms, Max: 5 * ms},
		}}, r.Transfers)
		assert.Equal(t, []timeline.Pool{
			{Name: "gpu", Unit: "slots", Size: 1, Peak: 1, Held: 90 * ms, Contended: 20 * ms},
			{Name: "host-memory", Unit: "bytes", Size: 8, Peak: 2, Held: 130 * ms},
		}, r.Pools)
		assert.Equal(t, []timeline.Sensor{{Name: "power", Unit: "W", Mean: 300, Peak: 300}, {Name: "utilisation", Unit: "%", Mean: 50, Peak: 50}}, card.Sensors)
	})
	t.Run("sums the critical paths of the jobs", func(t *testing.T) {
		assert.Equal(t, []string{"load queue 10ms", "load 20ms", "compute gpu 20ms", "compute 60ms", "finish 20ms"}, path(r))
	})

	t.Run("prints a short table", func(t *testing.T) {
		var b strings.Builder
		require.NoError(t, r.WriteStages(&b))
		assert.Equal(t, `stage         work  wait
load       10.0 ms     0
compute    30.0 ms     0
finish     10.0 ms     0
wall time   230 ms
`, b.String())
	})
	t.Run("prints every part as text", func(t *testing.T) {
		var b strings.Builder
		require.NoError(t, r.WriteText(&b))
		for _, line := range []string{
			`^2 jobs \(3 items\) in 230 ms\.`, `compute +3 +0 +2 +20% +30.0 ms`, `compute +wait for gpu +20.0 ms +15%`, `host-memory +8 B +2 B`,
			`witness +pageable +inside +3 +23.8 MiB +71.5 MiB +5.0`, `cuda:0 +75.0 ms +33% +37%`, `no job +70.0 ms +125 ms`, `power +300 W`,
		} {
			assert.Regexp(t, line, b.String())
		}
	})
	t.Run("survives JSON", func(t *testing.T) {
		var b strings.Builder
		require.NoError(t, json.NewEncoder(&b).Encode(r))
		var again timeline.Report
		require.NoError(t, json.Unmarshal([]byte(b.String()), &again))
		assert.Equal(t, r, &again)
	})
	t.Run("compares with another run", func(t *testing.T) {
		other := twoJobs()
		other.nodes[1].work, other.nodes[2].name = kernel(15*ms), "wrap-up"
		var b strings.Builder
		require.NoError(t, timeline.WriteComparison(&b, r, other.run(t).Analyze()))
		for _, line := range []string{`compute work, median +30.0 ms +15.0 ms +-50%`, `finish work, median +10.0 ms +-\n`, `wrap-up work, median +- +10.0 ms`} {
			assert.Regexp(t, line, b.String())
		}
	})
}

func TestBranches(t *testing.T) {
	diamond := rig{
		nodes: []node{{name: "fork", work: sleep(ms)}},
		wire: func(from graph.Port[int]) graph.Port[int] {
			join := stage.JoinFunc(func(_ context.Context, _ stage.Item, a, _ int) (int, error) { time.Sleep(2 * ms); return a, nil })
			return graph.Join(node{name: "long", work: kernel(30 * ms)}.after(from), node{name: "short", work: kernel(10 * ms)}.after(from), "join", join)
		},
		submit: func(ctx context.Context, g *graph.Graph[int, int], _ trace.TracerProvider) { submitAll(ctx, g, 1) },
	}
	t.Run("the critical path takes the slower, and kernels that overlap count once", func(t *testing.T) {
		r := diamond.run(t).Analyze()
		assert.Equal(t, []string{"fork 1ms", "long 30ms", "join 2ms"}, path(r))
		assert.Equal(t, 30*ms, r.Cards[0].Busy)
	})
	t.Run("the critical path takes both when one worker runs them", func(t *testing.T) {
		diamond.groups = []graph.Group{{Name: "all", Nodes: []string{"fork", "long", "short", "join"}}}
		assert.ElementsMatch(t, []string{"fork 1ms", "long 30ms", "short 10ms", "join 2ms"}, path(diamond.run(t).Analyze()))
	})
}

func TestInterruptions(t *testing.T) {
	t.Run("time spent yielding is waiting, not work", func(t *testing.T) {
		r := rig{
			wire: func(from graph.Port[int]) graph.Port[int] {
				return graph.Then(from, "batches", stage.Func(func(ctx context.Context, item stage.Item, in int) (int, error) {
					time.Sleep(10 * ms)
					err := item.Lease(stage.GPU).Yield(ctx)
					time.Sleep(10 * ms)
					return in, err
				}, stage.Fixed(stage.GPU, 1)))
			},
			pools: map[stage.Resource]int64{stage.GPU: 1},
			submit: func(ctx context.Context, g *graph.Graph[int, int], _ trace.TracerProvider) {
				time.AfterFunc(5*ms, func() { _, _ = g.Submit(ctx, 1, graph.WithPriority(stage.Urgent)) })
				submitAll(ctx, g, 1)
			},
		}.run(t).Analyze()
		assert.Equal(t, 20*ms, r.Stages[0].Work.Max)
		assert.Equal(t, 25*ms, r.Stages[0].Wait.Total)
	})
	t.Run("a failure is counted against its stage and its job", func(t *testing.T) {
		r := rig{
			nodes:  []node{{name: "only", work: sleep(ms)}},
			submit: func(ctx context.Context, g *graph.Graph[int, int], _ trace.TracerProvider) { _, _ = g.Submit(ctx, -1) },
		}.run(t).Analyze()
		assert.Equal(t, 1, r.Stages[0].Failed)
		assert.Equal(t, 1, r.Jobs.Failed)
	})
}
