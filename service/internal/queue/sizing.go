package queue

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// The servers tell the size of their store only to their administrators, but they refuse a stream that
// would reserve more than there is. One front end at a time tries that, with a second stream as its lock.
const lockStream, trialStream = "PROVEGRAPH_SIZING", "PROVEGRAPH_SIZING_TRIAL"

// A cluster judges a new stream by what its servers last reported to be free. They report within
// a second of a change in their reservations, such as the lock's, and otherwise only every ten.
const reportDelay = 1500 * time.Millisecond

// learn finds the store's size to within an eighth. It errs on the small side, and sets
// the time at which a size that seems too small is worth learning again.
func (c *chunks) learn(ctx context.Context) error {
	s := &c.space
	ctx = context.WithoutCancel(ctx) // no stream must be left behind
	if err := c.count(ctx); err != nil {
		return err
	}
	s.relearn = time.Now().Add(time.Minute)
	before, err := c.lock(ctx)
	var size int64
	if err == nil {
		defer c.deleteStream(ctx, lockStream)
		size, err = c.largestStream(ctx)
	}
	if err != nil {
		c.queue.link.log.Warn("cannot learn the size of the queue's store", "error", err)
	}
	if err := c.count(ctx); err != nil || size == 0 {
		return err
	}
	s.capacity = size
	if c.isCluster() {
		// The report was made at some time between the two counts.
		s.capacity += min(before, s.stored)
		if max(before, s.stored)-min(before, s.stored) > s.capacity/16 {
			s.relearn = time.Now()
		}
	}
	return nil
}

func (c *chunks) isCluster() bool { return c.queue.link.conn.ConnectedClusterName() != "" }

// lock returns what was stored just before it got the lock.
func (c *chunks) lock(ctx context.Context) (stored int64, err error) {
	const abandonedAfter, patience = 15 * time.Second, time.Minute
	// The description is unique, so that only a repeat of this request finds the stream to be its own.
	config := jetstream.StreamConfig{Name: lockStream, Description: NewUpload(), MaxBytes: 1, Replicas: c.space.replicas}
	for start := time.Now(); ; time.Sleep(rand.N(200 * time.Millisecond)) {
		if err := c.count(ctx); err != nil {
			return 0, err
		}
		if err = c.createStream(ctx, config); errorCode(err) != jetstream.JSErrCodeStreamNameInUse || time.Since(start) > patience {
			return c.space.stored, err
		}
		held, err := retry(ctx, func(ctx context.Context) (jetstream.Stream, error) { return c.queue.js.Stream(ctx, lockStream) })
		if err == nil && time.Since(held.CachedInfo().Created) > abandonedAfter {
			c.deleteStream(ctx, lockStream)
		}
	}
}

// largestStream returns about the most that a stream can reserve, or 0 if that is under a MiB. It tries
// smaller and smaller ones, because a cluster would go on counting one that it had accepted.
func (c *chunks) largestStream(ctx context.Context) (int64, error) {
	const least, most = 1 << 20, 1 << 44
	c.deleteStream(ctx, trialStream) // in case a front end has died with one
	defer c.deleteStream(ctx, trialStream)
	if c.isCluster() {
		time.Sleep(reportDelay)
	}
	for size := int64(most); size > least; size -= size / 8 {
		err := c.createStream(ctx, jetstream.StreamConfig{Name: trialStream, MaxBytes: size, Replicas: c.space.replicas})
		switch errorCode(err) {
		case codeAccountFull, codeServerFull, codeStorageExceeded, codeNoPeers:
		default:
			if err != nil {
				return 0, err
			}
			return size, nil
		}
	}
	return 0, nil
}

// createStream tries again only after a timeout, since a refusal is an answer.
func (c *chunks) createStream(ctx context.Context, config jetstream.StreamConfig) (err error) {
	const tries = 4
	for range tries {
		try, cancel := context.WithTimeout(ctx, tryTime)
		_, err = c.queue.js.CreateStream(try, config)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return err
}

// deleteStream ignores any error, since the stream may not exist.
func (c *chunks) deleteStream(ctx context.Context, name string) {
	_, _ = retry(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, c.queue.js.DeleteStream(ctx, name) })
}
