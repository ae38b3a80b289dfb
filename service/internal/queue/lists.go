package queue

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrBadToken is for a page's token that no list has given.
var ErrBadToken = errors.New("the page token is not one that ListJobs gave")

// Unfinished returns a page of up to limit jobs that have not ended, oldest first. token is empty, or
// the next of an earlier call. A page may be short or empty, and only an empty next ends the list.
func (q *Queue) Unfinished(ctx context.Context, token string, limit int) (records []*Record, next string, err error) {
	all, next, err := q.merge(token, limit, +1, func(s *shard, from uint64) (*Record, uint64, error) { return q.submitted(ctx, s, from) })
	for _, r := range all {
		switch _, err := q.result(ctx, r.Job.Id); {
		case errors.Is(err, ErrNotFound):
			records = append(records, r)
		case err != nil && !errors.Is(err, errDamaged):
			return nil, "", err
		}
	}
	return records, next, err
}

// submitted returns a shard's first job from a sequence number on, even if it has a result. It
// has neither its padding nor the bytes of its input.
func (q *Queue) submitted(ctx context.Context, s *shard, from uint64) (_ *Record, at uint64, _ error) {
	for {
		msg, err := next(ctx, s.work, from)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, 0, ErrNotFound
		} else if err != nil {
			return nil, 0, err
		}
		if r := new(Record); decode(msg.Subject, msg.Data, r) == nil {
			r.Padding = nil
			if r.Input != nil {
				r.Input = []byte{}
			}
			return r, msg.Sequence, nil
		}
		q.link.damage.keep(msg.Subject, msg.Data)
		from = msg.Sequence + 1
	}
}

// Results is [Queue.Unfinished] for the jobs that have ended, newest first.
func (q *Queue) Results(ctx context.Context, token string, limit int) (records []*Record, next string, err error) {
	return q.merge(token, limit, -1, func(s *shard, from uint64) (*Record, uint64, error) { return s.results.latest(ctx, from) })
}

// merge pages through all shards, forwards or backwards in time. find returns the first record from a position on, in
// that direction. A token has each shard's position, which is 0 once it has no more.
func (q *Queue) merge(token string, limit, direction int, find func(*shard, uint64) (*Record, uint64, error)) (records []*Record, _ string, err error) {
	start := "1"
	if direction < 0 {
		start = strconv.FormatInt(math.MaxInt64, 10)
	}
	positions := slices.Repeat([]string{start}, len(q.shards))
	if token != "" {
		positions = strings.Split(token, ".")
	}
	if len(positions) != len(q.shards) {
		return nil, "", ErrBadToken
	}
	heads, at := make([]*Record, len(q.shards)), make([]uint64, len(q.shards))
	seek := func(i int, from uint64) (err error) {
		heads[i], at[i] = nil, 0
		if from > 0 {
			heads[i], at[i], err = find(q.shards[i], from)
		}
		if errors.Is(err, ErrNotFound) {
			heads[i], at[i], err = nil, 0, nil
		}
		positions[i] = strconv.FormatUint(at[i], 10)
		return err
	}
	for i, position := range positions {
		if from, err := strconv.ParseUint(position, 10, 63); err != nil {
			return nil, "", ErrBadToken
		} else if err := seek(i, from); err != nil {
			return nil, "", err
		}
	}
	for {
		first := -1
		for i, r := range heads {
			if r != nil && (first < 0 || r.time().Compare(heads[first].time()) == -direction) {
				first = i
			}
		}
		if first < 0 {
			return records, "", nil
		} else if len(records) == limit {
			return records, strings.Join(positions, "."), nil
		}
		records = append(records, heads[first])
		if err := seek(first, at[first]+uint64(direction)); err != nil {
			return nil, "", err
		}
	}
}

// time returns when a job ended, or else when it was submitted.
func (r *Record) time() time.Time { return cmp.Or(r.Job.Ended, r.Job.Submitted).AsTime() }
