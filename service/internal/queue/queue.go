package queue

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/provegraph/provegraph/service/api"
)

// format is the version of everything that is stored: streams, records and inputs.
const format = 1

// The prefixes of subjects. What follows each is given beside it.
const (
	jobSubject      = "provegraph.job."      // ID
	resultSubject   = "provegraph.result."   // ID
	endedSubject    = "provegraph.ended."    // ID; not stored
	removedSubject  = "provegraph.removed."  // ID; not stored
	taskSubject     = "provegraph.task."     // LANE.ID.PARTITION
	wakeSubject     = "provegraph.wake."     // the same; not stored
	progressSubject = "provegraph.progress." // ID.PARTITION
	inputSubject    = "provegraph.input."    // UPLOAD.PARTITION.CHUNK
)

const resultsStream = "PROVEGRAPH_RESULTS"

// Settings shape the streams. Front ends apply them, and workers take the
// streams as they are.
type Settings struct {
	KeepResults time.Duration
	// Replicas of zero means 3 in a cluster, and otherwise 1.
	Replicas int
}

// A Queue is one process's access to the jobs. It is safe for concurrent use.
type Queue struct {
	link   *Link
	js     jetstream.JetStream
	Inputs Inputs
	// OnEnd hears of each job that this process ends. Set it before any other use.
	OnEnd func(*api.Job)

	jobs, tasks, progress jetstream.Stream
	results               results
	stoppedCleanly        bool // the embedded queue's last run did
	health                health
	failures              failures
}

// ErrNotSetUp means that no front end has made the streams yet.
var ErrNotSetUp = errors.New("no front end has set the queue up yet")

// Open makes or updates the streams, or with nil settings only finds them.
func Open(ctx context.Context, link *Link, settings *Settings) (*Queue, error) {
	js, err := jetstream.New(link.conn)
	if err != nil {
		return nil, err
	}
	q := &Queue{link: link, js: js, Inputs: link.files}
	var s Settings
	if settings != nil {
		s = *settings
	}
	if s.Replicas == 0 && link.conn.ConnectedClusterName() != "" {
		s.Replicas = 3
	}
	streams := map[*jetstream.Stream]jetstream.StreamConfig{
		&q.jobs: {
			Name: "PROVEGRAPH_JOBS", Subjects: []string{jobSubject + "*"},
			Storage: link.workStorage(), // and no MaxMsgs, lowering which would drop jobs
		},
		&q.tasks: {
			Name: "PROVEGRAPH_TASKS", Subjects: []string{taskSubject + ">"}, Retention: jetstream.WorkQueuePolicy, Storage: link.workStorage(),
			RePublish: &jetstream.RePublish{Source: taskSubject + ">", Destination: wakeSubject + ">"},
		},
		&q.progress: {Name: "PROVEGRAPH_PROGRESS", Subjects: []string{progressSubject + ">"}, MaxMsgsPerSubject: 1},
	}
	if link.Shared() {
		inputs := &chunks{queue: q}
		q.Inputs = inputs
		inputs.space.replicas = max(s.Replicas, 1)
		streams[&inputs.stream] = jetstream.StreamConfig{Name: "PROVEGRAPH_INPUTS", Subjects: []string{inputSubject + ">"}, AllowDirect: true}
		results := &sharedResults{queue: q}
		q.results = results
		streams[&results.stream] = jetstream.StreamConfig{
			Name: resultsStream, Subjects: []string{resultSubject + "*"}, MaxAge: s.KeepResults,
			RePublish: &jetstream.RePublish{Source: resultSubject + ">", Destination: endedSubject + ">", HeadersOnly: true},
		}
	} else if q.results, err = q.openLocalResults(ctx, s.KeepResults); err != nil {
		return nil, err
	}
	for stream, config := range streams {
		config.Replicas, config.Metadata = s.Replicas, map[string]string{"format": strconv.Itoa(format)}
		// Any replica may answer a direct read, and be behind.
		config.AllowDirect = config.AllowDirect || !link.Shared()
		if *stream, err = q.openStream(ctx, config, settings != nil); err != nil {
			return nil, fmt.Errorf("stream %s: %w", config.Name, err)
		}
	}
	return q, nil
}

func (q *Queue) openStream(ctx context.Context, config jetstream.StreamConfig, apply bool) (jetstream.Stream, error) {
	stream, err := retry(ctx, func(ctx context.Context) (jetstream.Stream, error) { return q.js.Stream(ctx, config.Name) })
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound) && !apply:
		return nil, ErrNotSetUp
	case errors.Is(err, jetstream.ErrStreamNotFound):
	case err != nil:
		return nil, err
	case stream.CachedInfo().Config.Metadata["format"] != config.Metadata["format"]:
		return nil, fmt.Errorf("it has format %q, and this version reads format %d", stream.CachedInfo().Config.Metadata["format"], format)
	case !apply || !q.Shared(): // an update writes a file, and the disk may be full
		return stream, nil
	}
	return retry(ctx, func(ctx context.Context) (jetstream.Stream, error) { return q.js.CreateOrUpdateStream(ctx, config) })
}

// Shared reports whether other processes may be using the queue.
func (q *Queue) Shared() bool { return q.link.Shared() }

// Connected reports whether there is a connection to a server at this moment.
func (q *Queue) Connected() bool { return q.link.conn.IsConnected() }

// Depth counts what the queue holds.
type Depth struct{ Jobs, Tasks, Results int }

// Depth reads the streams' counts.
func (q *Queue) Depth(ctx context.Context) (d Depth, err error) {
	if d.Jobs, err = count(ctx, q.jobs); err != nil {
		return d, err
	}
	if d.Tasks, err = count(ctx, q.tasks); err != nil {
		return d, err
	}
	d.Results, err = q.results.count(ctx)
	return d, err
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

func (q *Queue) publish(ctx context.Context, subject string, data []byte, options ...jetstream.PublishOpt) error {
	_, err := retry(ctx, func(ctx context.Context) (*jetstream.PubAck, error) {
		return q.js.PublishMsg(ctx, &nats.Msg{Subject: subject, Data: data}, options...)
	})
	return err
}

// create stores a message unless its subject has one. If it reports false, that
// one may yet be the caller's own, from a try whose answer was lost.
func (q *Queue) create(ctx context.Context, subject string, data []byte) (created bool, err error) {
	err = q.publish(ctx, subject, data, jetstream.WithExpectLastSequencePerSubject(0))
	if errorCode(err) == jetstream.JSErrCodeStreamWrongLastSequence {
		return false, nil
	}
	return err == nil, err
}
