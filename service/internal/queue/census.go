package queue

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/provegraph/provegraph/service/internal/journal"
)

// countEvery is how long a front end goes by its own additions to what it has counted.
const countEvery = time.Second / 4

// census is the last count of the unfinished jobs. Callers share the reads that it takes.
type census struct {
	rounds journal.Group[struct{}]
	added  atomic.Int64 // by this process, ever

	mu          sync.Mutex
	jobs        int
	addedBefore int64
	at          time.Time
}

func (q *Queue) recount([]struct{}) error {
	c, jobs := &q.census, 0
	added, start := c.added.Load(), time.Now()
	for _, s := range q.shards {
		n, err := count(context.Background(), s.work)
		if err != nil {
			return err
		}
		jobs += n
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs, c.addedBefore, c.at = jobs, added, start
	return nil
}

// Count returns how many jobs are unfinished.
func (q *Queue) Count() (int, error) {
	c := &q.census
	err := c.rounds.Do()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.jobs, err
}

// HasAtMost reports whether no more than so many jobs are unfinished. It may overlook
// those that other processes have added within [countEvery].
func (q *Queue) HasAtMost(jobs int) (bool, error) {
	c := &q.census
	c.mu.Lock()
	surely := time.Since(c.at) < countEvery && c.jobs+int(c.added.Load()-c.addedBefore) <= jobs
	c.mu.Unlock()
	if surely {
		return true, nil
	}
	count, err := q.Count()
	return count <= jobs, err
}
