package queue

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/provegraph/provegraph/service/api"
)

// format is the version of records and of progress.
const format = 1

// The prefixes of subjects. What follows each is given beside it.
const (
	workSubject     = "provegraph.work."     // SHARD.LANE.ID, with the lane "held" for a job that has tasks
	resultSubject   = "provegraph.result."   // ID in the first shard, and SHARD.ID in the others
	taskSubject     = "provegraph.task."     // LANE.ID.PARTITION
	progressSubject = "provegraph.progress." // ID.PARTITION
	inputSubject    = "provegraph.input."    // UPLOAD.PARTITION.CHUNK
	wakeSubject     = "provegraph.wake."     // SOURCE.LANE; not stored
	endedSubject    = "provegraph.ended."    // proved.ID or stopped.ID; not stored
)

// A Queue is one process's access to the jobs. It is safe for concurrent use.
type Queue struct {
	link   *Link
	js     jetstream.JetStream
	Inputs Inputs
	// OnEnd hears of each job that this process ends. Set it before any other use.
	OnEnd func(*api.Job)

	shards          []*shard
	tasks, progress jetstream.Stream
	space           *space // nil if the queue is embedded
	watches         watches
	wakes           wakes
	census          census
	adding, ending  beat
	awaited         atomic.Int64 // the jobs that this process proves or waits for
	health          health
	inTurn          sync.Mutex // held while a job's tasks are added
}

// A shard has the jobs whose ids pick it. Each of its streams has a leader of its own.
type shard struct {
	source   int // of its lanes
	work     jetstream.Stream
	results  results
	failures failures
}

func (q *Queue) shardOf(id string) *shard {
	start, _ := strconv.ParseUint(id[:4], 16, 16) // it has passed ValidID
	return q.shards[int(start)%len(q.shards)]
}

// prefixOf returns how the subjects of a [Lane.Source] start.
func prefixOf(source int) string {
	if source == 0 {
		return taskSubject
	}
	return workSubject + strconv.Itoa(source-1) + "."
}

func (q *Queue) streamOf(source int) jetstream.Stream {
	if source == 0 {
		return q.tasks
	}
	return q.shards[source-1].work
}

// Shared reports whether other processes may be using the queue.
func (q *Queue) Shared() bool { return q.link.Shared() }

// Connected reports whether there is a connection to a server at this moment.
func (q *Queue) Connected() bool { return q.link.conn.IsConnected() }

// Depth counts what the queue holds.
type Depth struct{ Jobs, Tasks, Results int }

// Depth reads the streams' counts.
func (q *Queue) Depth(ctx context.Context) (d Depth, err error) {
	if d.Tasks, err = count(ctx, q.tasks); err != nil {
		return d, err
	}
	for _, s := range q.shards {
		i, err := info(ctx, s.work, jetstream.WithSubjectFilter(prefixOf(s.source)+heldLane+".*"))
		if err != nil {
			return d, err
		}
		results, err := s.results.count(ctx)
		if err != nil {
			return d, err
		}
		d.Jobs, d.Tasks, d.Results = d.Jobs+int(i.State.Msgs), d.Tasks+int(i.State.Msgs)-len(i.State.Subjects), d.Results+results
	}
	return d, nil
}

func count(ctx context.Context, stream jetstream.Stream) (int, error) {
	i, err := info(ctx, stream)
	if err != nil {
		return 0, err
	}
	return int(i.State.Msgs), nil
}

func info(ctx context.Context, stream jetstream.Stream, options ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	return retry(ctx, func(ctx context.Context) (*jetstream.StreamInfo, error) { return stream.Info(ctx, options...) })
}

// subjects returns those of a stream's messages that match a filter.
func subjects(ctx context.Context, stream jetstream.Stream, filter string) (map[string]uint64, error) {
	i, err := info(ctx, stream, jetstream.WithSubjectFilter(filter))
	if err != nil {
		return nil, err
	}
	return i.State.Subjects, nil
}

func last(ctx context.Context, stream jetstream.Stream, subject string) (*jetstream.RawStreamMsg, error) {
	return retry(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return stream.GetLastMsgForSubject(ctx, subject)
	})
}

func purge(ctx context.Context, stream jetstream.Stream, filter string) error {
	_, err := retry(ctx, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, stream.Purge(ctx, jetstream.WithPurgeSubject(filter))
	})
	return err
}

// next returns the first message from a sequence number on.
func next(ctx context.Context, stream jetstream.Stream, from uint64) (*jetstream.RawStreamMsg, error) {
	return retry(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return stream.GetMsg(ctx, from, jetstream.WithGetMsgSubject("provegraph.>"))
	})
}

// publish waits for the servers' answer. Calls that run side by side share the connection, and the servers' syncs.
func (q *Queue) publish(ctx context.Context, subject string, data []byte, options ...jetstream.PublishOpt) error {
	_, err := retry(ctx, func(ctx context.Context) (*jetstream.PubAck, error) {
		return q.js.PublishMsg(ctx, &nats.Msg{Subject: subject, Data: data}, options...)
	})
	return err
}

// create stores a message unless one matches its subject. If it reports false, that
// one may yet be the caller's own, from a try whose answer was lost.
func (q *Queue) create(ctx context.Context, subject string, data []byte) (created bool, err error) {
	return wasCreated(q.publish(ctx, subject, data, jetstream.WithExpectLastSequencePerSubject(0)))
}

func wasCreated(err error) (bool, error) {
	if errorCode(err) == jetstream.JSErrCodeStreamWrongLastSequence {
		return false, nil
	}
	return err == nil, err
}
