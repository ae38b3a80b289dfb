package bench

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sourcegraph/conc/pool"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

// timing is when a job started and ended, since the start of its run.
type timing struct{ start, end time.Duration }

// runJobs runs count jobs, so many at a time, and returns them as they ended.
func runJobs(ctx context.Context, count, concurrent int, job func(ctx context.Context, i int) error) ([]timing, error) {
	timings, origin := make([]timing, count), time.Now()
	jobs := pool.New().WithMaxGoroutines(concurrent).WithContext(ctx).WithCancelOnError().WithFirstError()
	for i := range count {
		jobs.Go(func(ctx context.Context) error {
			timings[i].start = time.Since(origin)
			err := job(ctx, i)
			timings[i].end = time.Since(origin)
			return err
		})
	}
	err := jobs.Wait()
	slices.SortFunc(timings, func(a, b timing) int { return int(a.end - b.end) })
	return timings, err
}

var errUnverified = errors.New("the graph has no verify stage, and a benchmark must check its proofs")

// prove runs one job, and insists that the graph verified all of it.
func prove(ctx context.Context, prover *pipelines.Prover, key *gpu.Key, sources ...stages.Source) error {
	results, err := prover.ProveAll(ctx, key, sources)
	if err == nil && slices.ContainsFunc(results, func(r stages.Result) bool { return !r.Verified }) {
		return errUnverified
	}
	return err
}
