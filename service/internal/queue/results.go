package queue

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// results keeps the records of the jobs that have ended.
type results interface {
	// create is [Queue.create] for a job's result.
	create(ctx context.Context, id string, data []byte) (created bool, err error)
	get(ctx context.Context, id string) (*Record, error)
	// latest returns the newest result at or before a position, or [ErrNotFound].
	latest(ctx context.Context, position uint64) (_ *Record, at uint64, err error)
	count(ctx context.Context) (int, error)
	expire() error
}

// sharedResults are in a stream.
type sharedResults struct {
	queue  *Queue
	stream jetstream.Stream
	prefix string
}

func (s *sharedResults) create(ctx context.Context, id string, data []byte) (bool, error) {
	return s.queue.create(ctx, s.prefix+id, data)
}

func (s *sharedResults) get(ctx context.Context, id string) (*Record, error) {
	r, _, err := read(ctx, s.stream, s.prefix+id)
	return r, err
}

func (s *sharedResults) latest(ctx context.Context, position uint64) (*Record, uint64, error) {
	for at := position; at > 0; at-- {
		msg, err := retry(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) { return s.stream.GetMsg(ctx, at) })
		if errors.Is(err, jetstream.ErrMsgNotFound) { // it has expired, or is past the last
			i, err := info(ctx, s.stream)
			if err != nil {
				return nil, 0, err
			} else if at <= i.State.FirstSeq {
				break
			}
			at = min(at, i.State.LastSeq+1)
			continue
		} else if err != nil {
			return nil, 0, err
		}
		if r := new(Record); decode(msg.Subject, msg.Data, r) == nil {
			return r, at, nil
		}
		s.queue.link.damage.keep(msg.Subject, msg.Data)
	}
	return nil, 0, ErrNotFound
}

func (s *sharedResults) count(ctx context.Context) (int, error) { return count(ctx, s.stream) }

// expire leaves that to the servers.
func (*sharedResults) expire() error { return nil }
