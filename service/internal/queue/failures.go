package queue

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/provegraph/provegraph/service/api"
)

// failures remembers which of the newest results are failures.
type failures struct {
	sync.Mutex
	seen []seenResult // newest first, and without gaps
}

type seenResult struct {
	position uint64
	failed   bool
}

// Failures counts the failures among the newest results.
// Each call reads a few hundred more, so that none takes long.
func (q *Queue) Failures(ctx context.Context) (failed, counted int, _ error) {
	for _, s := range q.shards {
		f, c, err := s.countFailures(ctx, len(q.shards))
		if err != nil {
			return 0, 0, err
		}
		failed, counted = failed+f, counted+c
	}
	return failed, counted, nil
}

func (s *shard) countFailures(ctx context.Context, shards int) (failed, counted int, _ error) {
	most, mostRead, mostTime := 10_000/shards, 2000/shards, time.Second/4/time.Duration(shards)
	results, err := s.results.count(ctx)
	if err != nil {
		return 0, 0, err
	}
	f, start, read := &s.failures, time.Now(), 0
	f.Lock()
	defer f.Unlock()
	// readBack appends the results from one position down to another, and reports whether it got there.
	readBack := func(list []seenResult, from, above uint64) ([]seenResult, bool, error) {
		for ; from > above && read < mostRead && len(list) < most && time.Since(start) < mostTime; read++ {
			r, at, err := s.results.latest(ctx, from)
			if errors.Is(err, ErrNotFound) || err == nil && at <= above {
				return list, true, nil
			} else if err != nil {
				return nil, false, err
			}
			list, from = append(list, seenResult{at, r.Job.State == api.State_STATE_FAILED}), at-1
		}
		return list, from <= above, nil
	}
	var newest uint64
	if len(f.seen) > 0 {
		newest = f.seen[0].position
	}
	list, joined, err := readBack(nil, math.MaxUint64, newest)
	if joined && len(f.seen) > 0 {
		list, _, err = readBack(append(list, f.seen...), f.seen[len(f.seen)-1].position-1, 0)
	}
	if err != nil {
		return 0, 0, err
	}
	f.seen = list[:min(len(list), most, results)]
	for _, r := range f.seen {
		if r.failed {
			failed++
		}
	}
	return failed, len(f.seen), nil
}
