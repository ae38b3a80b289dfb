package queue

import (
	"context"
	"errors"
	"math"

	"github.com/nats-io/nats.go/jetstream"
)

// results keeps the records of the jobs that have ended, and publishes a notice of each.
type results interface {
	// create is [Queue.create] for a job's result.
	create(ctx context.Context, id string, data []byte) (created bool, err error)
	get(ctx context.Context, id string) (*Record, error)
	// latest returns the newest result at or before a position, or [ErrNotFound].
	latest(ctx context.Context, position uint64) (_ *Record, at uint64, err error)
	count(ctx context.Context) (int, error)
	expire() error
}

// Results is [Queue.Unfinished] for the jobs that have ended, newest first, and
// without their proofs' bytes.
func (q *Queue) Results(ctx context.Context, from uint64, limit int) (records []*Record, next uint64, err error) {
	if next = from; from == 0 {
		next = math.MaxUint64
	}
	for next > 0 {
		r, at, err := q.results.latest(ctx, next)
		switch {
		case errors.Is(err, ErrNotFound):
			return records, 0, nil
		case err != nil:
			return nil, 0, err
		case len(records) == limit:
			return records, at, nil
		}
		for _, p := range r.Job.Proofs {
			p.ProofJson, p.PublicJson, p.Proof, p.PublicWitness = "", "", nil, nil
		}
		records, next = append(records, r), at-1
	}
	return records, 0, nil
}

// sharedResults are in a stream.
type sharedResults struct {
	queue  *Queue
	stream jetstream.Stream
}

func (s *sharedResults) create(ctx context.Context, id string, data []byte) (bool, error) {
	return s.queue.create(ctx, resultSubject+id, data)
}

func (s *sharedResults) get(ctx context.Context, id string) (*Record, error) {
	return read(ctx, s.stream, resultSubject+id)
}

func (s *sharedResults) latest(ctx context.Context, position uint64) (*Record, uint64, error) {
	i, err := info(ctx, s.stream)
	if err != nil {
		return nil, 0, err
	}
	for at := min(position, i.State.LastSeq); at >= max(i.State.FirstSeq, 1); at-- {
		msg, err := retry(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) { return s.stream.GetMsg(ctx, at) })
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue // it has expired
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
