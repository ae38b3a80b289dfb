package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sourcegraph/conc/pool"
)

// A job is the work that is timed. i counts the jobs from 0.
type job func(ctx context.Context, i int) error

// runJobs runs count jobs, so many at a time. It returns how long each took, and the times
// since the start at which they ended, both in the order of their ends.
func runJobs(ctx context.Context, count, concurrent int, work job) (latencies, ends []time.Duration, _ error) {
	var mu sync.Mutex
	origin := time.Now()
	jobs := pool.New().WithMaxGoroutines(concurrent).WithContext(ctx).WithCancelOnError().WithFirstError()
	for i := range count {
		jobs.Go(func(ctx context.Context) error {
			start := time.Now()
			err := work(ctx, i)
			mu.Lock()
			defer mu.Unlock()
			latencies, ends = append(latencies, time.Since(start)), append(ends, time.Since(origin))
			return err
		})
	}
	err := jobs.Wait()
	return latencies, ends, err
}

// measure runs a job once to warm up, then so many times alone, and returns the median.
func measure(ctx context.Context, repeats int, work job) (time.Duration, error) {
	latencies, _, err := runJobs(ctx, 1+repeats, 1, work)
	return median(latencies[1:]), err
}

// Throughput is what something does under a steady load.
type Throughput struct {
	Count     int           `json:"count"`
	Latency   time.Duration `json:"latency_ns"` // the median
	PerSecond float64       `json:"per_second"`
}

// A load keeps a job under way in each of its lanes, until both the count and the time are reached.
// The warm-up comes before those. It lasts until skip jobs have ended and warmUp has passed.
type load struct {
	lanes, skip, count int
	warmUp, time       time.Duration
	// counted, if it is set, hears how many jobs have counted so far.
	counted func(n int)
}

// run times neither the filling of the pipeline nor its draining. It cancels the jobs that are left.
func (l load) run(ctx context.Context, work job) (Throughput, error) {
	working, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	var latencies, ends []time.Duration
	origin := time.Now()
	note := func(start time.Time) {
		mu.Lock()
		defer mu.Unlock()
		l.skip--
		if l.skip >= 0 || time.Since(origin) < l.warmUp || working.Err() != nil {
			return
		}
		latencies, ends = append(latencies, time.Since(start)), append(ends, time.Since(origin))
		if l.counted != nil {
			l.counted(len(ends))
		}
		if len(ends) >= max(l.count, 2) && ends[len(ends)-1]-ends[0] >= l.time {
			stop()
		}
	}
	_, _, err := runJobs(working, l.lanes, l.lanes, func(ctx context.Context, lane int) error {
		for i := lane; ctx.Err() == nil; i += l.lanes {
			start := time.Now()
			if err := work(ctx, i); err != nil && ctx.Err() == nil {
				return err
			} else if err == nil {
				note(start)
			}
		}
		return nil
	})
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return Throughput{}, err
	}
	return Throughput{len(ends), median(latencies), rate(ends)}, nil
}

// rate is the slope of the line that best fits the count over time, which jobs that end in batches do not upset.
func rate(ends []time.Duration) float64 {
	var variance, covariance float64
	for i, end := range ends {
		offset := float64(i) - float64(len(ends)-1)/2
		variance += offset * offset
		covariance += offset * end.Seconds()
	}
	return variance / covariance
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f", d.Seconds()*1000) }
