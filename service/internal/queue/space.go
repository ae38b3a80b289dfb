package queue

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/provegraph/provegraph/internal/units"
)

// Servers whose store is full stop leading their streams, after which nothing can be ended or
// deleted. So a front end refuses jobs while a quarter of the store is still free.

// perPartition is the room that is kept for a partition's record, task, progress and result, apart from long public values.
const perPartition = 4 << 10

// padding makes a message of some size, which goes when its partition is proved, as large as the public values
// that replace it. So every front end sees in the streams' sizes what the unfinished jobs will take.
func (q *Queue) padding(r *Record, size int) []byte {
	if !q.Shared() || r.PublicSize <= perPartition/4 {
		return nil
	}
	return make([]byte, max(min(r.PublicSize, q.link.conn.MaxPayload()-perPartition)-int64(size), 0))
}

// A use is one of the two things that room is reserved for. They differ only if streams have limits of their own.
type use int

const forJobs, forInputs use = 0, 1

// space is a front end's account of the servers' store.
type space struct {
	queue    *Queue
	replicas int
	limits   jetstream.AccountLimits // with MaxStore for one replica
	recorded int64                   // the size of a server's store, as it was learnt when the queue was made

	mu             sync.Mutex
	capacity       int64    // of one server, or 0 if it is not known
	stored, used   int64    // as last counted; used adds the room that is kept for each partition
	room           [2]int64 // by use, what the streams' own limits left then
	since, sending int64    // what this front end has added since then, and is adding
	counted        time.Time
	relearn        time.Time // from when the capacity is learnt anew if it seems too small
}

// reserve returns [ErrFull] unless there is room for more bytes. Otherwise [space.settle] must follow.
func (s *space) reserve(ctx context.Context, u use, size int64) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fits := func() bool { return s.capacity == 0 || s.used+s.since+s.sending+size <= s.capacity/4*3 }
	// Other front ends add jobs too, so count often.
	if time.Since(s.counted) > countEvery || s.capacity > 0 && s.since > s.capacity/64 || s.since > s.room[u]/16 {
		err = s.count(ctx)
	}
	// If every stream has a limit, the servers have reserved all of that.
	if err == nil && !s.limits.MaxBytesRequired && (s.capacity == 0 || !fits()) && time.Now().After(s.relearn) {
		err = s.learn(ctx)
	}
	switch {
	case err != nil:
		return err
	case !fits():
		return fmt.Errorf("%w: the queue's servers hold %s of about %s, and keep a quarter free", ErrFull, units.Bytes(s.used+s.since), units.Bytes(s.capacity))
	case s.since+s.sending+size > s.room[u]:
		return fmt.Errorf("%w: the queue's streams are near their max_bytes, and keep a quarter free", ErrFull)
	}
	s.sending += size
	return nil
}

func (s *space) settle(reserved, stored int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sending, s.since = s.sending-reserved, s.since+stored
}

func (s *space) count(ctx context.Context) (err error) {
	q := s.queue
	var stored, due int64 // due is what the unfinished jobs may add to the results
	room := [2]int64{math.MaxInt64, math.MaxInt64}
	// add counts a stream, into which more bytes may yet move.
	add := func(stream jetstream.Stream, u use, more int64) (state jetstream.StreamState) {
		var i *jetstream.StreamInfo
		if err == nil {
			i, err = info(ctx, stream)
		}
		if err != nil {
			return state
		}
		stored += int64(i.State.Bytes)
		if i.Config.MaxBytes > 0 {
			room[u] = min(room[u], i.Config.MaxBytes/4*3-int64(i.State.Bytes)-more)
		}
		return i.State
	}
	add(q.Inputs.(*chunks).stream, forInputs, 0)
	tasks := add(q.tasks, forJobs, 0)
	kept := int64(tasks.Msgs) * perPartition
	due = int64(tasks.Bytes) + kept
	due += int64(add(q.progress, forJobs, due).Bytes)
	for _, shard := range q.shards {
		work := add(shard.work, forJobs, 0)
		kept += int64(work.Msgs) * perPartition
		add(shard.results.(*sharedResults).stream, forJobs, due+int64(work.Bytes+work.Msgs*perPartition))
	}
	if err == nil {
		s.stored, s.used, s.room, s.since, s.counted = stored, stored+kept, room, 0, time.Now()
	}
	return err
}
