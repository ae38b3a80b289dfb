package queue

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/wait"
)

// Whoever ends a job publishes its result under one of these. Workers hear only of the jobs that they should
// stop. Whoever finishes another's removal publishes an empty notice.
const provedSubject, stoppedSubject = endedSubject + "proved.", endedSubject + "stopped."

// firstPoll is how long a notice is trusted to come. A front end remembers a job that it has accepted
// for as long, so a client that awaits it there costs the servers no read.
const firstPoll = 2 * time.Second

// A watch waits for the notice of one job.
type watch struct {
	users  int                    // guarded by the lock of the watches
	known  atomic.Pointer[Record] // the unfinished job, if this process has just accepted it
	heard  chan struct{}
	notice []byte // set before heard is closed
}

type watches struct {
	sync.Mutex
	byID map[string]*watch
}

func (all *watches) join(id string) *watch {
	all.Lock()
	defer all.Unlock()
	w := all.byID[id]
	if w == nil {
		w = &watch{heard: make(chan struct{})}
		all.byID[id] = w
	}
	w.users++
	return w
}

func (all *watches) leave(id string, w *watch) {
	all.Lock()
	defer all.Unlock()
	w.users--
	if w.users == 0 {
		delete(all.byID, id)
	}
}

func (w *watch) hasHeard() bool {
	select {
	case <-w.heard:
		return true
	default:
		return false
	}
}

// listen feeds the watches for as long as the link lasts.
func (q *Queue) listen(toAll bool) error {
	q.watches.byID = map[string]*watch{}
	subject := stoppedSubject + "*"
	if toAll {
		subject = endedSubject + "*.*"
	}
	_, err := q.link.conn.Subscribe(subject, func(msg *nats.Msg) {
		q.watches.Lock()
		defer q.watches.Unlock()
		if w := q.watches.byID[msg.Subject[strings.LastIndexByte(msg.Subject, '.')+1:]]; w != nil && !w.hasHeard() {
			w.notice = msg.Data
			close(w.heard)
		}
	})
	return err
}

// announce publishes a result that has just been stored. Every front end gets it, so it leaves large proofs out.
func (q *Queue) announce(r *Record, data []byte) {
	const large = 16 << 10
	subject := stoppedSubject
	if r.Job.State == api.State_STATE_SUCCEEDED {
		subject = provedSubject
		if len(data) > large {
			data, _ = proto.Marshal(&Record{Format: format, Content: r.Content, Job: &api.Job{
				Id: r.Job.Id, State: r.Job.State, Submitted: r.Job.Submitted, Ended: r.Job.Ended,
			}})
		}
	}
	_ = q.link.conn.Publish(subject+r.Job.Id, data)
}

// Watch calls ended with the state and content of each job that ends, whichever process ends it, for as
// long as the link lasts. It may miss some.
func (q *Queue) Watch(ended func(*Record)) error {
	_, err := q.link.conn.Subscribe(endedSubject+"*.*", func(msg *nats.Msg) {
		if r := new(Record); len(msg.Data) > 0 && decode(msg.Subject, msg.Data, r) == nil {
			ended(r)
		}
	})
	return err
}

// Await is [Queue.Get] once the job has ended. It shows seen, unless that is nil, the job
// each time it reads it, and stops at its error.
func (q *Queue) Await(ctx context.Context, id string, seen func(*Record) error) (*Record, error) {
	return q.await(ctx, id, nil, seen)
}

// await starts from known, unless that is nil, in place of a read.
func (q *Queue) await(ctx context.Context, id string, known *Record, seen func(*Record) error) (r *Record, err error) {
	w := q.watches.join(id)
	defer q.watches.leave(id, w)
	q.awaited.Add(1)
	defer q.awaited.Add(-1)
	heard := w.heard
	if r = known; r == nil {
		r = w.known.Load()
	}
	for poll := firstPoll; ; poll += time.Second {
		if r == nil {
			r, err = q.Get(ctx, id)
		}
		if err == nil && seen != nil {
			err = seen(r)
		}
		if err != nil || r.Ended() {
			return r, err
		}
		const longest, perJob = 15 * time.Second, 10 * time.Millisecond // so that a backlog does not multiply the reads
		pause := min(max(poll, time.Duration(q.awaited.Load())*perJob), longest)
		if r.Job.Deadline != nil {
			pause = min(pause, time.Until(r.Job.Deadline.AsTime()))
		}
		if !wait.SleepOr(ctx, pause, heard) {
			return nil, context.Cause(ctx)
		}
		upload := r.Upload
		r = nil
		if heard != nil && w.hasHeard() {
			heard = nil
			// A notice without the proofs has no upload either.
			if result := new(Record); decode(id, w.notice, result) == nil && result.Upload == upload {
				r = result
			}
		}
	}
}

// Await returns once the task's job has ended or is gone, or with an error.
func (t *Task) Await(ctx context.Context) error {
	if _, err := t.queue.await(ctx, t.JobID, t.job, nil); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}
