package timeline_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

// gatherer takes as long for four items as for one.
type gatherer struct{ node }

func (gatherer) Batch(stage.Item) stage.Batch { return stage.Batch{Size: 4} }

func (g gatherer) RunAll(ctx context.Context, items []stage.Item, _ []int) []stage.Result[int] {
	g.work(ctx, 0)
	return make([]stage.Result[int], len(items))
}

func TestABatchCountsAsOneWorker(t *testing.T) {
	report := rig{wire: func(in graph.Port[int]) graph.Port[int] {
		fed := node{name: "feed", workers: 1, work: sleep(ms)}.after(in)
		return graph.Then(fed, "gather", stage.Stage[int, int](gatherer{node{work: sleep(2 * ms)}}), graph.Workers(2), graph.Batch(4, time.Second))
	}}.run(t).Analyze()
	// Five batches take 2 ms each, and the last ends at 22 ms.
	assert.InDelta(t, 10.0/22/2, report.Stages[1].Utilisation, 1e-9)
	assert.Equal(t, "stages.feed.workers", report.Bottleneck.Setting)
}
