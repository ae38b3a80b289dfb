package timeline_test

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel/trace"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/timeline"
	"github.com/provegraph/provegraph/stage"
)

func TestBottleneck(t *testing.T) {
	quick, slow := sleep(2*ms), sleep(40*ms)
	// burst is slow for every tenth item.
	burst := func(phase int) work {
		return func(_ context.Context, item int) {
			if item%10 == phase {
				time.Sleep(90 * ms)
			}
			time.Sleep(10 * ms)
		}
	}
	pick := func(relieved bool, before, after int) int {
		if relieved {
			return after
		}
		return before
	}
	starve := func(pool stage.Resource) func(*rig, bool) {
		return func(r *rig, relieved bool) { r.pools[pool] = int64(pick(relieved, 1, 4)) }
	}

	for name, c := range map[string]struct {
		rig     rig
		plant   func(r *rig, relieved bool)
		setting string
	}{
		"a slow first stage": {chain(slow, quick, quick),
			func(r *rig, ok bool) { r.nodes[0].workers = pick(ok, 1, 4) }, "stages.load.workers"},
		"a slow last stage, though memory runs out before it": {chain(quick, quick, slow),
			func(r *rig, ok bool) { r.nodes[2].workers = pick(ok, 1, 4) }, "stages.finish.workers"},
		"the slow end of a fused group": {chain(quick, quick, slow),
			func(r *rig, ok bool) {
				r.nodes[1].takes, r.groups = nil, []graph.Group{{Name: "both", Nodes: []string{"compute", "finish"}}}
				r.nodes[1].workers, r.nodes[2].workers = pick(ok, 1, 4), 1
			}, "stages.compute.workers"},
		"host memory":   {chain(slow, quick, quick), starve(stage.HostMemory), "resources.host-memory"},
		"pinned memory": {chain(slow, quick, quick), starve(stage.PinnedMemory), "resources.pinned-memory"},
		"VRAM":          {chain(slow, quick, quick), starve(stage.VRAM), "resources.vram"},
		"a mutex held over an idle card": {chain(quick, steps(slow, kernel(10*ms)), quick),
			func(r *rig, ok bool) { r.pools[stage.GPU] = int64(pick(ok, 1, 2)) }, "resources.gpu-slots"},
		"uploads inside the mutex": {chain(quick, steps(upload(20*ms, true), kernel(30*ms)), quick),
			func(r *rig, ok bool) {
				if ok {
					r.nodes[0].work, r.nodes[1].work = upload(20*ms, false), kernel(30*ms)
				}
			}, "pipeline"},
		"one item at a time": {chain(slow, kernel(30*ms), quick),
			func(r *rig, ok bool) { r.maxInFlight = pick(ok, 1, 0) }, "pipeline"},
		"two stages that take turns to be slow": {rig{nodes: []node{{name: "load", work: burst(9)}, {name: "compute", work: burst(0)}}},
			func(r *rig, ok bool) {
				r.nodes[1].queue = pick(ok, 0, 10)
				r.submit = func(ctx context.Context, g *graph.Graph[int, int], _ trace.TracerProvider) { submitAll(ctx, g, 60) }
			}, "stages.compute.queue"},
	} {
		t.Run("finds "+name, func(t *testing.T) {
			c.plant(&c.rig, false)
			planted := c.rig.run(t).Analyze()
			c.plant(&c.rig, true)
			relieved := c.rig.run(t).Analyze()
			assert.Equal(t, c.setting, planted.Bottleneck.Setting, planted.Bottleneck.Explanation)
			assert.Contains(t, planted.Bottleneck.Explanation, "--set "+c.setting+"="+cmp.Or(planted.Bottleneck.Value, "a value"))
			assert.Less(t, relieved.Wall, planted.Wall*4/5, "the setting does not help")
		})
	}

	t.Run("offers no setting for a card that is always busy, whatever its stage's workers", func(t *testing.T) {
		for _, workers := range []int{1, 4} {
			r := chain(quick, kernel(40*ms), quick)
			r.nodes[1].workers = workers
			b := r.run(t).Analyze().Bottleneck
			assert.Equal(t, "gpu", b.Name)
			assert.Empty(t, b.Setting)
			assert.Contains(t, b.Explanation, "the card itself is the limit")
		}
	})
	t.Run("names the longest stage when nothing waits", func(t *testing.T) {
		r := chain(sleep(10*ms), sleep(10*ms), sleep(30*ms))
		r.submit = func(ctx context.Context, g *graph.Graph[int, int], _ trace.TracerProvider) { submitAll(ctx, g, 1) }
		b := r.run(t).Analyze().Bottleneck
		assert.Equal(t, "finish", b.Name)
		assert.InDelta(t, 0.6, b.Share, 1e-9)
		assert.Empty(t, b.Setting)
	})
}

func TestAdviceForSaturatedCores(t *testing.T) {
	r := chain(sleep(ms), sleep(40*ms), sleep(ms))
	r.file = filepath.Join(t.TempDir(), "trace.jsonl")
	r.run(t)
	text, err := os.ReadFile(r.file)
	require.NoError(t, err)
	busy := regexp.MustCompile(`("provegraph.cores.busy","value":\{"doubleValue":)[^}]*`)
	require.Regexp(t, busy, string(text))
	saturated, err := timeline.Read(bytes.NewReader(busy.ReplaceAll(text, []byte("${1}0.97"))))
	require.NoError(t, err)
	b := saturated.Analyze().Bottleneck
	assert.Empty(t, b.Setting)
	assert.Contains(t, b.Explanation, "The cores were 97")
}

func TestMoreGPUSlotsAreNotAdvisedOnTheCPU(t *testing.T) {
	b := chain(sleep(ms), sleep(40*ms), sleep(ms)).run(t).Analyze().Bottleneck
	assert.Empty(t, b.Setting)
	assert.Contains(t, b.Explanation, "waited for compute slots")
}
