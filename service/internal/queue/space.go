package queue

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/provegraph/provegraph/internal/units"
)

// Servers whose store is full stop leading their streams, after which nothing can be ended or
// deleted. So a front end refuses inputs while a quarter of the store is still free.

// perPartition is the room that is kept for a partition's record, task, progress and result.
const perPartition = 4 << 10

// space is a front end's account of the servers' store.
type space struct {
	replicas int

	mu             sync.Mutex
	capacity       int64 // of one server, or 0 if it is not known
	stored, used   int64 // as last counted; used adds the room that is kept for each partition
	since, sending int64 // what this front end has added since then, and is adding
	counted        time.Time
	relearn        time.Time // from when the capacity is learnt anew if it seems too small
}

// reserve returns [ErrFull] unless there is room for more bytes. Otherwise [space.settle] must follow.
func (c *chunks) reserve(ctx context.Context, size int64) (err error) {
	s := &c.space
	s.mu.Lock()
	defer s.mu.Unlock()
	fits := func() bool { return s.capacity == 0 || s.used+s.since+s.sending+size <= s.capacity/4*3 }
	// Other front ends add inputs too, so count often.
	if s.capacity > 0 && (time.Since(s.counted) > time.Second/4 || s.since > s.capacity/64) {
		err = c.count(ctx)
	}
	if err == nil && (s.capacity == 0 || !fits()) && time.Now().After(s.relearn) {
		err = c.learn(ctx)
	}
	if err != nil {
		return err
	}
	if !fits() {
		return fmt.Errorf("%w: the queue's servers hold %s of about %s, and keep a quarter free", ErrFull, units.Bytes(s.used+s.since), units.Bytes(s.capacity))
	}
	s.sending += size
	return nil
}

func (s *space) settle(reserved, stored int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sending, s.since = s.sending-reserved, s.since+stored
}

func (c *chunks) count(ctx context.Context) error {
	var stored, kept int64
	for _, stream := range []jetstream.Stream{c.stream, c.queue.jobs, c.queue.tasks, c.queue.progress, c.queue.results.(*sharedResults).stream} {
		i, err := info(ctx, stream)
		if err != nil {
			return err
		}
		stored += int64(i.State.Bytes)
		if stream == c.queue.tasks {
			kept = int64(i.State.Msgs) * perPartition
		}
	}
	c.space.stored, c.space.used, c.space.since, c.space.counted = stored, stored+kept, 0, time.Now()
	return nil
}
