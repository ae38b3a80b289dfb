package queue

import (
	"sync"
	"time"

	"github.com/provegraph/provegraph/service/api"
)

// A beat sends the writes of a busy process to the servers in bursts. Most of what a write costs
// them is a round of replication with a sync on each, and a burst shares that.
type beat struct {
	mu   sync.Mutex
	last time.Time     // of the last burst
	next chan struct{} // nil while nobody waits
}

// Gathering returns how long a process with so many jobs under way lets requests gather. Each of
// those jobs waits behind the others for far longer, so the delay takes nothing from the rate.
func (q *Queue) Gathering(jobs int) time.Duration {
	longest := 2 * time.Millisecond
	if q.Shared() {
		longest = 32 * time.Millisecond
	}
	return min(time.Duration(jobs)*50*time.Microsecond, longest)
}

// keep holds a job's write until the next burst, unless it is urgent.
func (q *Queue) keep(b *beat, job *api.Job) {
	const shortest = 8 * time.Millisecond
	if q.Shared() && job.Priority != api.Priority_PRIORITY_URGENT {
		b.wait(max(q.Gathering(int(q.awaited.Load())), shortest))
	}
}

// wait returns at once if there has been no burst for a while, so it does not delay a lone job.
func (b *beat) wait(every time.Duration) {
	b.mu.Lock()
	if early := every - time.Since(b.last); b.next == nil && early > 0 {
		b.next = make(chan struct{})
		time.AfterFunc(early, b.strike)
	} else if b.next == nil {
		b.last = time.Now()
	}
	next := b.next
	b.mu.Unlock()
	if next != nil {
		<-next
	}
}

func (b *beat) strike() {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.next)
	b.last, b.next = time.Now(), nil
}
