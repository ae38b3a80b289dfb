package queue

import (
	"sync"
	"time"
)

// A beat sends the writes of a busy process to the servers in bursts. Most of what a write costs
// them is a round of replication with a sync on each, and a burst shares that.
type beat struct {
	mu   sync.Mutex
	last time.Time     // of the last burst
	next chan struct{} // nil while nobody waits
}

const beatEvery = 8 * time.Millisecond

// wait returns at once if there has been no burst for a while, so it does not delay a lone job.
func (b *beat) wait() {
	b.mu.Lock()
	if early := beatEvery - time.Since(b.last); b.next == nil && early > 0 {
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
