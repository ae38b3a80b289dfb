package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/provegraph/provegraph/service/internal/journal"
)

// Earlier releases kept the records of unfinished jobs in a stream of their own, and a task for every partition.
const oldJobsStream = "PROVEGRAPH_JOBS"

// migrate moves such records to the shards. Their inputs, tasks and progress stay where they are.
// Several front ends may do that at once, and workers wait for them.
func (o *opener) migrate(ctx context.Context) error {
	old, err := o.findStream(ctx, oldJobsStream)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return nil
	case err != nil:
		return err
	case !o.apply:
		return ErrNotSetUp
	}
	// From here on, a front end of an earlier release can accept no job that would be left behind.
	config := old.CachedInfo().Config
	config.Subjects = []string{"provegraph.retired"}
	_, err = retry(ctx, func(ctx context.Context) (jetstream.Stream, error) { return o.js.UpdateStream(ctx, config) })
	if err == nil {
		err = o.empty(ctx, old, func(messages []*jetstream.RawStreamMsg) error {
			for _, msg := range messages {
				if r := new(Record); decode(msg.Subject, msg.Data, r) != nil {
					o.link.damage.keep(msg.Subject, msg.Data)
				} else if _, err := o.enqueue(ctx, r, msg.Data, false); err != nil {
					return err
				} else if len(r.Sizes) == 1 {
					_ = o.removeTasks(ctx, r) // or a worker does
				}
			}
			return nil
		})
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return ErrNotSetUp // the next try sees whether another front end has finished
	} else if err != nil {
		return fmt.Errorf("moving the jobs of an earlier release: %w", err)
	}
	return nil
}

// migrate moves in the results that earlier releases kept in a stream.
func (l *localResults) migrate(ctx context.Context, q *Queue) error {
	old, err := q.findStream(ctx, resultsStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return q.empty(ctx, old, func(messages []*jetstream.RawStreamMsg) error {
		var entries []*journal.Entry
		for _, msg := range messages {
			entries = append(entries, &journal.Entry{ID: journalID(strings.TrimPrefix(msg.Subject, resultSubject)), Time: msg.Time, Data: msg.Data})
		}
		return l.journal.Add(entries...)
	})
}

// empty hands all of a stream's messages to move, and then deletes the stream. It may be cut short and repeated.
func (q *Queue) empty(ctx context.Context, stream jetstream.Stream, move func([]*jetstream.RawStreamMsg) error) error {
	const atOnce = 256
	var messages []*jetstream.RawStreamMsg
	for from := uint64(1); ; {
		msg, err := next(ctx, stream, from)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		} else if err != nil {
			return err
		}
		from, messages = msg.Sequence+1, append(messages, msg)
		if len(messages) == atOnce {
			if err := move(messages); err != nil {
				return err
			}
			messages = nil
		}
	}
	if err := move(messages); err != nil {
		return err
	}
	return q.deleteStream(ctx, stream.CachedInfo().Config.Name)
}

func (q *Queue) deleteStream(ctx context.Context, name string) error {
	_, err := retry(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, q.js.DeleteStream(ctx, name) })
	return err
}
