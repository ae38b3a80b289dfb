package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/engine"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
	"github.com/provegraph/provegraph/service/internal/telemetry"
	"github.com/provegraph/provegraph/service/internal/wait"
	"github.com/provegraph/provegraph/stage"
)

const (
	maxTries = 4
	// sharedTries are made beside other tasks. The rest are made alone, so that a
	// job that kills workers takes no other with it.
	sharedTries = 2
)

var errEnded = errors.New("the job has ended")

// run does a task and settles it with the queue, giving signs of life meanwhile.
func (w *Worker) run(task *running, key keys.Key) {
	var helpers sync.WaitGroup
	life, done := context.WithCancel(context.Background())
	ctx, cancel := context.WithCancelCause(w.proving)
	helpers.Go(func() {
		for wait.Sleep(life, w.DeadAfter/5) {
			task.Alive()
		}
	})
	helpers.Go(func() {
		for life.Err() == nil {
			if task.Await(life) == nil {
				cancel(errEnded)
				return
			}
			wait.Sleep(life, time.Second)
		}
	})
	err := w.try(ctx, task, key)
	// With no other worker to give it to, a task waits here until the machine has what it lacks.
	for pause := time.Second / 4; !w.Queue.Shared() && isShortage(err); pause = min(2*pause, 8*time.Second) {
		w.Log.Warn("a partition waits for the machine", "job", task.JobID, "partition", task.Partition, "error", err)
		if !wait.SleepOr(ctx, pause, w.takingAll.Done()) || w.takingAll.Err() != nil {
			break
		}
		err = w.try(ctx, task, key)
	}
	ended := errors.Is(context.Cause(ctx), errEnded)
	cancel(nil)
	done()
	helpers.Wait()

	if err == nil || ended {
		task.Done()
		return
	}
	w.Log.Warn("a partition goes back to the queue", "job", task.JobID, "partition", task.Partition, "error", err)
	w.pause(task.lane)
	task.Return()
}

func isShortage(err error) bool { return inputfile.IsShortage(err) || errors.Is(err, queue.ErrFull) }

// try returns nil if the task needs no more work.
func (w *Worker) try(ctx context.Context, task *running, key keys.Key) error {
	record, err := task.Record(ctx)
	if errors.Is(err, queue.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	// What is decided gets stored, even if the job ends or the worker stops meanwhile.
	store := context.WithoutCancel(ctx)
	progress := task.progress
	if progress == nil {
		progress, err = task.Progress(ctx)
	}
	switch {
	case err != nil:
		return err
	case progress.Proof != nil:
		return task.Finish(store, record, progress.Proof)
	case progress.Tries >= maxTries:
		message := fmt.Sprintf("it was tried %d times; the last time, %s", progress.Tries, cmp.Or(progress.Fault, "its worker died"))
		return w.fail(store, task, record, api.Reason_REASON_TOO_MANY_TRIES, message, nil)
	}
	key = w.keyOf(record, key)
	if task.proof != nil {
		return task.Finish(store, record, task.proof)
	}
	first := !task.started
	if first {
		w.admit(task, progress.Tries >= sharedTries)
		task.progress = progress
	}
	if task.Again && first {
		w.Log.Info("taking a partition over", "job", task.JobID, "partition", task.Partition, "try", progress.Tries+1)
		if err := task.Save(store, &queue.Progress{Tries: progress.Tries + 1}); err != nil && !isShortage(err) {
			return err // but a full queue gets room only if the job goes on
		}
	}

	attempt, start := &api.Attempt{Worker: w.ID, Partition: new(uint32(task.Partition))}, time.Now()
	proof, err := w.prove(ctx, task, key, record, attempt)
	if errors.Is(err, blame.ErrUnconfirmed) { // the queue still has the input
		proof, err = w.prove(ctx, task, key, record, attempt)
	}
	lost := w.Engine.Backend().Err()
	if lost == nil && errors.Is(err, device.ErrNoWorkingCard) {
		lost = err
	}
	if lost != nil {
		w.stopPulling()
		w.Lost(lost)
	}
	if err == nil {
		w.countFault(task.lane, false)
		task.proof = proof
		w.proved(task, time.Since(start))
		return task.Finish(store, record, proof)
	}
	if errors.Is(context.Cause(ctx), errEnded) || w.hasEnded(ctx, task) {
		return nil
	}
	if isShortage(err) && !w.Queue.Shared() {
		return err
	}
	stale := errors.Is(err, inputfile.ErrChanged) && (key.Check() != nil || key.CheckCalculator() != nil)             // until a scan has read the new files
	if ctx.Err() != nil || stale || isShortage(err) || errors.Is(err, queue.ErrUnavailable) && !w.Queue.Connected() { // not the job's fault, so not a try
		return errors.Join(err, task.Save(store, progress))
	}
	if errors.Is(err, errDamaged) {
		return w.fail(store, task, record, api.Reason_REASON_DAMAGED, err.Error(), attempt)
	}
	if reason, message := engine.Explain(err); reason != api.Reason_REASON_UNSPECIFIED {
		return w.fail(store, task, record, reason, message, attempt)
	}
	w.countFault(task.lane, true)
	return errors.Join(err, task.Save(store, &queue.Progress{Tries: progress.Tries + 1, Fault: engine.WithoutPaths(err)}))
}

// hasEnded asks the queue, because a job's inputs are removed before the notice of its end arrives.
func (w *Worker) hasEnded(ctx context.Context, task *running) bool {
	now, err := w.Queue.Get(ctx, task.JobID)
	return err == nil && now.Ended()
}

func (w *Worker) fail(ctx context.Context, task *running, record *queue.Record, reason api.Reason, message string, attempt *api.Attempt) error {
	// A wrong vanilla proof names its partition itself.
	if prefix := fmt.Sprint("partition ", task.Partition); len(record.Sizes) > 1 && !strings.HasPrefix(message, prefix) {
		message = prefix + ": " + message
	}
	failure := queue.Failure(reason, message)
	failure.Attempt = attempt
	return task.End(ctx, record, failure)
}

// prove continues the job's trace, and gives the attempt and the proof their timeline.
func (w *Worker) prove(ctx context.Context, task *running, key keys.Key, record *queue.Record, attempt *api.Attempt) (proof *api.Proof, err error) {
	submitted, start := record.Job.Submitted.AsTime(), time.Now()
	attributes := trace.WithAttributes(attribute.String("provegraph.job.id", task.JobID), attribute.Int("provegraph.partition", task.Partition))
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier(record.Trace))
	_, queued := w.Tracer.Start(ctx, "queued", attributes, trace.WithTimestamp(submitted))
	queued.End()
	ctx, span := w.Tracer.Start(ctx, "partition", attributes, trace.WithSpanKind(trace.SpanKindConsumer),
		trace.WithAttributes(attribute.String("provegraph.worker", w.ID)))
	defer func() { schema.End(span, err) }()

	size := record.Sizes[task.Partition]
	stored, err := task.Open(ctx, record)
	if err != nil {
		return nil, fmt.Errorf("opening the input: %w", inputfile.Cause(err))
	}
	defer func() { _ = stored.Close() }()
	input := family.Input{Reader: stored, Size: size, HashToField: record.HashToField}
	if record.Json {
		input.Calculator = key.Calculator
	}
	watched := &watchedReader{Reader: stored}
	var intact errgroup.Group
	if file, local := stored.(*os.File); !local {
		input.Reader = watched // NATS and the spool have checksums of their own
	} else if task.Partition < len(record.Checksums) {
		intact.Go(func() error { return checkInput(io.NewSectionReader(file, 0, size), record.Checksums[task.Partition]) })
	}
	// The job names the key, since the worker's own file may be called something else.
	ctx = stage.WithLabels(ctx, stage.Labels{Job: task.JobID, Key: record.Job.Key, Input: strconv.Itoa(task.Partition)})
	ctx, recording := telemetry.Record(ctx)
	proof, err = w.Engine.Prove(ctx, key, input, priorities[record.Job.Priority])
	err = cmp.Or(intact.Wait(), err)
	if record.Json {
		err = cmp.Or(key.CheckCalculator(), err) // or else another calculator may have run
	}
	w.Metrics.Worked(recording)
	waited := &api.Step{Name: "queued", Wait: true, Start: durationpb.New(0), Length: durationpb.New(max(start.Sub(submitted), 0))}
	attempt.Timeline = append([]*api.Step{waited}, recording.Timeline(submitted)...)
	if err != nil {
		return nil, cmp.Or(watched.err, err)
	}
	proof.Worker, proof.Timeline = attempt.Worker, attempt.Timeline
	return proof, nil
}

var errDamaged = errors.New("the stored input was damaged: submit it again")

func checkInput(input *io.SectionReader, want uint32) error {
	checksum := crc32.NewIEEE()
	_, err := io.Copy(checksum, io.LimitReader(input, input.Size())) // the limit keeps the buffer small
	if err == nil && checksum.Sum32() != want {
		return errDamaged
	}
	return inputfile.Cause(err)
}

// watchedReader tells a failure of the queue from an input that is cut short.
type watchedReader struct {
	io.Reader
	err error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF {
		r.err = err
	}
	return n, err
}
