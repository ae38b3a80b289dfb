package queue

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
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

	mu               sync.Mutex
	capacity         int64 // of one server, or 0 if it is not known
	used             int64 // as last counted
	since, sending   int64 // what this front end has added since then, and is adding
	counted, learned time.Time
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
	if err == nil && (s.learned.IsZero() || (s.capacity == 0 || !fits()) && time.Since(s.learned) > time.Minute) { // the servers may have grown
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
	var used int64
	for _, stream := range []jetstream.Stream{c.stream, c.queue.jobs, c.queue.tasks, c.queue.progress, c.queue.results.(*sharedResults).stream} {
		i, err := info(ctx, stream)
		if err != nil {
			return err
		}
		if used += int64(i.State.Bytes); stream == c.queue.tasks {
			used += int64(i.State.Msgs) * perPartition
		}
	}
	c.space.used, c.space.since, c.space.counted = used, 0, time.Now()
	return nil
}

// learn finds the store's size to within a tenth or so. The servers tell it only to their
// administrators, but they refuse a stream that would reserve more than there is.
func (c *chunks) learn(ctx context.Context) error {
	const name, least, most = "PROVEGRAPH_SIZING", 1 << 20, 1 << 44
	js, s := c.queue.js, &c.space
	ctx = context.WithoutCancel(ctx) // the stream must not be left behind
	remove := func() {
		_, _ = retry(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, js.DeleteStream(ctx, name) }) // it may not exist
	}
	if err := c.count(ctx); err != nil {
		return err
	}
	low, high := int64(least), int64(most)
	for conflicts, timeouts := 0, 0; high-low > low/8; {
		size := int64(math.Sqrt(float64(low) * float64(high)))
		try, cancel := context.WithTimeout(ctx, tryTime)
		// The description is unique, so that the stream's name is a lock among the front ends.
		_, err := js.CreateStream(try, jetstream.StreamConfig{Name: name, Description: NewUpload(), MaxBytes: size, Replicas: s.replicas})
		cancel()
		switch code := errorCode(err); {
		case err == nil:
			low = size
			remove()
		case code == codeAccountFull || code == codeServerFull || code == codeStorageExceeded || code == codeNoPeers:
			high = size
		case code == jetstream.JSErrCodeStreamNameInUse && conflicts < 400:
			if conflicts++; conflicts%100 == 0 { // its owner has died
				remove()
			}
			time.Sleep(rand.N(100 * time.Millisecond))
		case errors.Is(err, context.DeadlineExceeded) && timeouts < 3:
			timeouts++
			remove()
		default:
			c.queue.link.log.Warn("cannot learn the size of the queue's store", "error", err)
			low, high = least, least
			remove()
		}
	}
	if s.learned = time.Now(); low > least {
		if c.queue.link.conn.ConnectedClusterName() != "" {
			low += s.used // a cluster places a stream by what is free
		}
		s.capacity = low
	}
	return nil
}
