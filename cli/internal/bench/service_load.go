package bench

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/sourcegraph/conc/pool"
)

// Throughput is what something does under a steady load.
type Throughput struct {
	Count     int           `json:"count"`
	Latency   time.Duration `json:"latency_ns"` // the median
	PerSecond float64       `json:"per_second"`
}

// load keeps so many jobs under way until both the time and the count are reached.
type load struct {
	lanes, count int
	time         time.Duration
	fifth        func() // called, if set, after each fifth of count
}

// A loadJob's latency ends when it returns. Its lane then calls finish.
type loadJob func(ctx context.Context, i int) (finish func() error, err error)

// run times neither the filling of the pipeline nor its draining: a lane's jobs
// count from when every lane has done one, and every lane goes on until all have
// stopped counting. The rate is the sum of the lanes' own.
func (l load) run(ctx context.Context, job loadJob) (Throughput, error) {
	var (
		mu                 sync.Mutex
		next, warm, closed int
		start              time.Time // of the counting
		result             Throughput
	)
	latencies := make([]time.Duration, 0, l.count+l.lanes)
	lanes := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	for range l.lanes {
		lanes.Go(func(ctx context.Context) error {
			var spent time.Duration
			for done, counted, open := 0, 0, true; ; done++ {
				mu.Lock()
				i, counts, over := next, open && warm == l.lanes, closed == l.lanes
				next++
				mu.Unlock()
				if over || ctx.Err() != nil {
					return context.Cause(ctx)
				}

				began := time.Now()
				finish, err := job(ctx, i)
				latency := time.Since(began)
				if err == nil {
					err = finish()
				}
				if err != nil {
					return err
				}
				took := time.Since(began)

				mu.Lock()
				if done == 0 {
					warm, start = warm+1, time.Now()
				}
				if counts {
					counted, spent, latencies = counted+1, spent+took, append(latencies, latency)
					if n := len(latencies); l.fifth != nil && l.count >= 5 && n <= l.count && n%(l.count/5) == 0 {
						l.fifth()
					}
					if len(latencies) >= l.count && time.Since(start) >= l.time {
						open, closed = false, closed+1
						result.PerSecond += float64(counted) / spent.Seconds()
					}
				}
				mu.Unlock()
			}
		})
	}
	if err := lanes.Wait(); err != nil {
		return Throughput{}, err
	}
	result.Count, result.Latency = len(latencies), median(latencies)
	return result, nil
}

func liveHeap() uint64 {
	runtime.GC()
	runtime.GC() // pools give up their contents in two steps
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
