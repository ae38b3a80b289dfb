package queue

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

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
	if err := l.migrate(ctx, q); err != nil {
		return nil, fmt.Errorf("moving the results of an earlier version: %w", err)
	}
	return l, nil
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
