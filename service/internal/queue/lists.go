package queue

import (
	"context"
	"errors"
	"math"

	"github.com/nats-io/nats.go/jetstream"
)

// Unfinished returns a page of up to limit jobs that have not ended, oldest first. from is 0, or
// the next of an earlier call. A page may be short or empty, and only a next of 0 ends the list.
func (q *Queue) Unfinished(ctx context.Context, from uint64, limit int) (records []*Record, next uint64, err error) {
	all, next, err := q.submitted(ctx, from, limit)
	for _, r := range all {
		switch _, err := q.results.get(ctx, r.Job.Id); {
		case errors.Is(err, ErrNotFound):
			records = append(records, r)
		case err != nil && !errors.Is(err, errDamaged):
			return nil, 0, err
		}
	}
	return records, next, err
}

// submitted is [Queue.Unfinished] with the jobs that have a result and have yet to be removed.
func (q *Queue) submitted(ctx context.Context, from uint64, limit int) (records []*Record, next uint64, err error) {
	for next = max(from, 1); len(records) < limit; {
		msg, err := retry(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
			return q.jobs.GetMsg(ctx, next, jetstream.WithGetMsgSubject(jobSubject+"*"))
		})
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return records, 0, nil
		} else if err != nil {
			return nil, 0, err
		}
		r := new(Record)
		next = msg.Sequence + 1
		if decode(msg.Subject, msg.Data, r) == nil {
			records = append(records, r)
		} else {
			q.link.damage.keep(msg.Subject, msg.Data)
		}
	}
	return records, next, nil
}

// Results is [Queue.Unfinished] for the jobs that have ended, newest first, and
// without their proofs' bytes.
func (q *Queue) Results(ctx context.Context, from uint64, limit int) (records []*Record, next uint64, err error) {
	next = from
	if from == 0 {
		next = math.MaxInt64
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
