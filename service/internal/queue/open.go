package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// layout is the version of the streams and their subjects. Earlier releases have firstLayout.
	layout, firstLayout = "2", "1"

	workStream, resultsStream = "PROVEGRAPH_WORK", "PROVEGRAPH_RESULTS"
)

// Settings shape the streams. Front ends apply them, and workers take the
// streams as they are.
type Settings struct {
	KeepResults time.Duration
	// Replicas of zero means 3 in a cluster, and otherwise 1.
	Replicas int
	// Shards of zero means what the queue has, or 1 for a new one.
	Shards int
}

var (
	// ErrNotSetUp means that no front end has finished making the streams. Try again.
	ErrNotSetUp = errors.New("no front end has set the queue up yet")
	// ErrShards is wrapped by the error for [Settings.Shards] that differ from the queue's.
	ErrShards = errors.New("the number of shards is fixed when the queue is made")
)

// An opener opens the streams of a queue.
type opener struct {
	*Queue
	Settings
	apply bool  // it makes or updates them
	bytes int64 // what they may reserve together, if the account asks for that
	size  int64 // of a server's store, if that cannot be learnt once they exist
}

// Open makes or updates the streams, or with nil settings only finds them.
func Open(ctx context.Context, link *Link, settings *Settings) (*Queue, error) {
	js, err := jetstream.New(link.conn)
	if err != nil {
		return nil, err
	}
	q := &Queue{link: link, js: js, Inputs: link.files}
	q.census.rounds.Flush = q.recount
	o := &opener{Queue: q, Settings: *cmp.Or(settings, new(Settings)), apply: settings != nil}
	if o.Replicas == 0 && link.conn.ConnectedClusterName() != "" {
		o.Replicas = 3
	}
	if link.Shared() {
		err = o.openShared(ctx)
	} else {
		err = o.openEmbedded(ctx)
	}
	if err != nil {
		return nil, err
	}
	return q, q.listen(o.apply)
}

func (o *opener) openEmbedded(ctx context.Context) (err error) {
	o.shards = []*shard{{source: 1}}
	if o.shards[0].results, err = o.openLocalResults(ctx, o.KeepResults); err != nil {
		return err
	}
	return o.openWork(ctx)
}

func (o *opener) openShared(ctx context.Context) (err error) {
	o.space = &space{queue: o.Queue, replicas: max(o.Replicas, 1)}
	// The first shard's results are opened first, and record how the queue was made.
	first, err := o.findStream(ctx, resultsStream)
	if err == nil {
		made := first.CachedInfo().Config.Metadata
		shards, _ := strconv.Atoi(made["shards"])
		shards = max(shards, 1)
		if o.Shards != 0 && o.Shards != shards {
			return fmt.Errorf("%w, and this one has %d", ErrShards, shards)
		}
		o.Shards = shards
		o.size, _ = strconv.ParseInt(made["size"], 10, 64)
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	} else if !o.apply {
		return ErrNotSetUp
	}
	if o.apply {
		if o.size, o.bytes, err = o.space.plan(ctx, o.size, first == nil); err != nil {
			return err
		}
	}
	o.Shards = max(o.Shards, 1)
	for i := range o.Shards {
		results := &sharedResults{queue: o.Queue, prefix: resultSubject}
		if i > 0 {
			results.prefix += strconv.Itoa(i) + "."
		}
		config := jetstream.StreamConfig{Name: shardName(resultsStream, i), Subjects: []string{results.prefix + "*"}, MaxAge: o.KeepResults}
		if results.stream, err = o.openStream(ctx, config, 0.35/float64(o.Shards)); err != nil {
			return err
		}
		o.shards = append(o.shards, &shard{source: i + 1, results: results})
	}
	// NATS spreads streams by their number, so the shards' come first and share the servers evenly.
	if err := o.openWork(ctx); err != nil {
		return err
	}
	inputs := &chunks{queue: o.Queue}
	o.Inputs = inputs
	// Any replica may answer a direct read, and be behind. Only a missing chunk is sure to show that.
	config := jetstream.StreamConfig{Name: "PROVEGRAPH_INPUTS", Subjects: []string{inputSubject + ">"}, AllowDirect: true}
	if inputs.stream, err = o.openStream(ctx, config, 0.35); err != nil {
		return err
	}
	return o.migrate(ctx)
}

func shardName(stream string, shard int) string {
	if shard == 0 {
		return stream
	}
	return fmt.Sprint(stream, "_", shard)
}

func (o *opener) openWork(ctx context.Context) (err error) {
	// These have no MaxMsgs, lowering which would drop jobs.
	workQueue := func(name string, source int) jetstream.StreamConfig {
		return jetstream.StreamConfig{Name: name, Subjects: []string{prefixOf(source) + ">"}, Retention: jetstream.WorkQueuePolicy, Storage: o.link.workStorage()}
	}
	for i, s := range o.shards {
		if s.work, err = o.openStream(ctx, workQueue(shardName(workStream, i), s.source), 0.14/float64(len(o.shards))); err != nil {
			return err
		}
	}
	if o.tasks, err = o.openStream(ctx, workQueue("PROVEGRAPH_TASKS", 0), 0.07); err != nil {
		return err
	}
	config := jetstream.StreamConfig{Name: "PROVEGRAPH_PROGRESS", Subjects: []string{progressSubject + ">"}, MaxMsgsPerSubject: 1}
	o.progress, err = o.openStream(ctx, config, 0.08)
	return err
}

func (q *Queue) findStream(ctx context.Context, name string) (jetstream.Stream, error) {
	return retry(ctx, func(ctx context.Context) (jetstream.Stream, error) { return q.js.Stream(ctx, name) })
}

// openStream gives a new stream its share of the bytes that the streams reserve. An existing one keeps its limit.
func (o *opener) openStream(ctx context.Context, config jetstream.StreamConfig, share float64) (jetstream.Stream, error) {
	config.Replicas, config.MaxBytes = o.Replicas, o.space.perStream(int64(share*float64(o.bytes)))
	config.Discard = jetstream.DiscardNew // a stream at its limit refuses a write, and drops nothing
	config.Metadata = map[string]string{"format": layout, "shards": strconv.Itoa(o.Shards), "size": strconv.FormatInt(o.size, 10)}
	stream, err := o.findStream(ctx, config.Name)
	write := o.js.CreateStream
	if err == nil {
		found := stream.CachedInfo().Config
		switch has := found.Metadata["format"]; {
		case has != layout && has != firstLayout:
			return nil, fmt.Errorf("stream %s has format %q, and this version reads format %s", config.Name, has, layout)
		case o.Shared() && has == layout && found.Metadata["shards"] != config.Metadata["shards"]:
			return nil, ErrNotSetUp // another front end has just made it, and the next try follows that
		case !o.apply || !o.Shared(): // an update writes a file, and the disk may be full
			return stream, nil
		}
		config.MaxBytes, write = found.MaxBytes, o.js.UpdateStream
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, err
	} else if !o.apply {
		return nil, ErrNotSetUp
	}
	stream, err = retry(ctx, func(ctx context.Context) (jetstream.Stream, error) { return write(ctx, config) })
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil, ErrNotSetUp
	} else if err != nil {
		return nil, fmt.Errorf("stream %s: %w", config.Name, err)
	}
	return stream, nil
}
