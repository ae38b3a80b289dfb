package queue

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/provegraph/provegraph/service/internal/journal"
)

// localResults are those of an embedded queue. They are in a journal, since a stream
// would sync each by itself, and lose many for one damaged byte.
type localResults struct {
	conn    *nats.Conn
	journal *journal.Journal
}

func (q *Queue) openLocalResults(ctx context.Context, keep time.Duration) (*localResults, error) {
	j, err := journal.Open(q.link.resultsDir, keep, q.link.damage.keep)
	if err != nil {
		return nil, err
	}
	q.link.closers = append(q.link.closers, j.Close)
	l := &localResults{q.link.conn, j}
	if err := l.migrate(ctx, q.js); err != nil {
		return nil, fmt.Errorf("moving the results of an earlier version: %w", err)
	}
	return l, nil
}

// migrate moves in the results that earlier versions kept in a stream. It may be cut short and repeated.
func (l *localResults) migrate(ctx context.Context, js jetstream.JetStream) error {
	const atOnce = 256
	stream, err := js.Stream(ctx, resultsStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	var entries []*journal.Entry
	for next := uint64(1); ; {
		msg, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(resultSubject+"*"))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		} else if err != nil {
			return err
		}
		next = msg.Sequence + 1
		entries = append(entries, &journal.Entry{ID: journalID(strings.TrimPrefix(msg.Subject, resultSubject)), Time: msg.Time, Data: msg.Data})
		if len(entries) == atOnce {
			if err := l.journal.Add(entries...); err != nil {
				return err
			}
			entries = nil
		}
	}
	if err := l.journal.Add(entries...); err != nil {
		return err
	}
	return js.DeleteStream(ctx, resultsStream)
}

func journalID(id string) (parsed journal.ID) {
	bytes, _ := hex.DecodeString(id) // it has passed ValidID
	copy(parsed[:], bytes)
	return parsed
}

func (l *localResults) create(_ context.Context, id string, data []byte) (bool, error) {
	if int64(len(data)) > l.conn.MaxPayload() {
		return false, nats.ErrMaxPayload
	}
	e := &journal.Entry{ID: journalID(id), Time: time.Now(), Data: data}
	if err := l.journal.Add(e); err != nil || e.Position == 0 {
		return false, diskError(err)
	}
	_ = l.conn.Publish(endedSubject+id, nil) // for Watch, which may miss some
	return true, nil
}

func (l *localResults) get(_ context.Context, id string) (*Record, error) {
	return recordOf(l.journal.Get(journalID(id)))
}

func (l *localResults) latest(_ context.Context, position uint64) (*Record, uint64, error) {
	e, err := l.journal.Latest(position)
	r, err := recordOf(e, err)
	return r, e.Position, err
}

func recordOf(e journal.Entry, err error) (*Record, error) {
	if errors.Is(err, journal.ErrNotFound) {
		return nil, ErrNotFound
	} else if err != nil {
		return nil, err
	}
	r := new(Record)
	return r, decode("a result", e.Data, r)
}

func (l *localResults) count(context.Context) (int, error) { return l.journal.Len(), nil }
func (l *localResults) expire() error                      { return l.journal.Expire() }
