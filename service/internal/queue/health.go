package queue

import (
	"context"
	"errors"
	"sync"
	"time"
)

// health is the last answer of [Queue.Check], which anyone may ask for at any rate.
type health struct {
	sync.Mutex
	at  time.Time
	err error
}

// Check returns an error unless the queue can be written to.
func (q *Queue) Check() error {
	const keptFor, limit = time.Second, 2 * time.Second
	q.health.Lock()
	defer q.health.Unlock()
	if time.Since(q.health.at) < keptFor {
		return q.health.err
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	_, err := q.Depth(ctx)
	if err == nil && !q.Shared() {
		err = q.link.files.tryWrite(0) // a disk with free space may have no inode left
	} else if err == nil {
		// A server without a quorum still answers questions, but takes no write. A sweep removes this one.
		if err = q.publish(ctx, progressSubject+"check.0", nil); errors.Is(err, ErrFull) {
			err = nil
		}
	}
	q.health.at, q.health.err = time.Now(), err
	return err
}
