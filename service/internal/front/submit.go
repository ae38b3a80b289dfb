package front

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"connectrpc.com/connect"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
)

// Submit implements the API, as do the other exported methods that take a request.
func (f *Front) Submit(ctx context.Context, request *api.SubmitRequest) (*api.JobResponse, error) {
	if len(request.Inputs) == 0 {
		return nil, invalid(errors.New("the request has no input"))
	}
	return f.submit(ctx, request, wholeInputs(request.Inputs), nil)
}

func (f *Front) SubmitStream(ctx context.Context, stream *connect.ClientStream[api.Upload]) (*api.JobResponse, error) {
	in, err := streamedInputs(ctx, stream)
	if err != nil {
		return nil, err
	}
	if in.piece.Request == nil || len(in.piece.Request.Inputs) > 0 || in.piece.Partition != 0 {
		return nil, invalid(errors.New("the first message must have the request, without inputs, and be of partition 0"))
	}
	return f.submit(ctx, in.piece.Request, in, nil)
}

func (f *Front) Prove(ctx context.Context, request *api.SubmitRequest) (*api.JobResponse, error) {
	accepted, err := f.Submit(ctx, request)
	if err != nil {
		return nil, err
	}
	request.Inputs = nil // they are stored, and the wait may be long
	return f.Await(ctx, &api.JobRequest{Id: accepted.Job.Id})
}

func (f *Front) ProveStream(ctx context.Context, stream *connect.ClientStream[api.Upload]) (*api.JobResponse, error) {
	accepted, err := f.SubmitStream(ctx, stream)
	if err != nil {
		return nil, err
	}
	return f.Await(ctx, &api.JobRequest{Id: accepted.Job.Id})
}

func check(r *api.SubmitRequest) error {
	switch _, known := api.Priority_name[int32(r.Priority)]; {
	case !known:
		return fmt.Errorf("there is no priority %d", r.Priority)
	case len(r.Inputs) > maxPartitions:
		return errTooManyPartitions
	case len(r.IdempotencyKey) > maxIdempotencyKey:
		return fmt.Errorf("the idempotency key is over the limit of %d bytes", maxIdempotencyKey)
	case r.Deadline != nil && !r.Deadline.IsValid():
		return errors.New("the deadline is no valid time")
	case r.HashToField != "" && !slices.Contains(keys.Hashes(), r.HashToField):
		return fmt.Errorf("hash_to_field is not one of %q", keys.Hashes())
	}
	return nil
}

// submit makes every check that it can before it reads an input. content may be nil.
func (f *Front) submit(ctx context.Context, request *api.SubmitRequest, in *inputs, content []byte) (*api.JobResponse, error) {
	if err := check(request); err != nil {
		return nil, invalid(err)
	}
	defer uploadOf(ctx).end()
	if request.Priority == api.Priority_PRIORITY_URGENT {
		f.holdDrain(ctx)
	}
	// Most idempotency keys are new, and the queue tells if one is not. So a job that can be read twice is tried at once.
	if request.IdempotencyKey != "" && f.isSmall(in) {
		response, err := f.accept(ctx, request, &inputs{piece: proto.CloneOf(in.piece)}, content, idOf(ctx, request.IdempotencyKey, 0), nil)
		if err == nil || errors.Is(err, queue.ErrUnavailable) {
			return response, err
		}
	}
	id, first, err := f.jobUnder(ctx, request.IdempotencyKey)
	if err != nil {
		return nil, err
	}
	return f.accept(ctx, request, in, content, id, first)
}

// isSmall reports whether a job has one small input, all of which has arrived.
func (f *Front) isSmall(in *inputs) bool {
	return in.piece.Last && len(in.piece.Data) <= f.Queue.SmallInput()
}

// accept stores a job under an id, or compares it with first if that is not nil.
func (f *Front) accept(ctx context.Context, request *api.SubmitRequest, in *inputs, content []byte, id string, first *queue.Record) (_ *api.JobResponse, err error) {
	ctx, span := f.Tracer.Start(ctx, "submit", trace.WithSpanKind(trace.SpanKindProducer), trace.WithAttributes(attribute.String("provegraph.job.id", id)))
	defer func() { schema.End(span, err) }()
	if first == nil && f.refuses(request.Priority) {
		return nil, errDraining
	}
	if first == nil && request.Deadline != nil && time.Until(request.Deadline.AsTime()) <= 0 {
		return nil, invalid(errors.New("the deadline has passed"))
	}
	key, err := f.key(ctx, request.Key)
	if err != nil {
		return nil, err
	}
	if err := checkStatedKey(key, request.KeySha256); err != nil {
		return nil, err
	}
	record := &queue.Record{
		Job: &api.Job{
			Id: id, Key: key.Name, KeyDigest: key.Digest, State: api.State_STATE_QUEUED,
			Priority: cmp.Or(request.Priority, api.Priority_PRIORITY_NORMAL), Deadline: request.Deadline,
		},
		Upload: queue.NewUpload(), HashToField: request.HashToField, Trace: map[string]string{}, Content: content, Guest: guestOf(ctx),
		PublicSize: key.PublicSize,
	}
	if first != nil { // a retry needs no room, since its inputs are only compared
		if err := f.receive(ctx, request, record, key, in, discard); err != nil {
			return nil, err
		}
		if first, err = f.Queue.Get(ctx, id); errors.Is(err, queue.ErrNotFound) {
			return nil, errTryAgain
		} else if err != nil {
			return nil, err
		}
		return f.join(ctx, record, first)
	}

	if err := f.checkRoom(request.Priority, 1); err != nil {
		return nil, err
	}
	put, small := f.Queue.Inputs.Put, f.isSmall(in)
	if small {
		put = into(record)
	}
	if err = f.receive(ctx, request, record, key, in, put); err == nil {
		// An upload that is slow has held no place meanwhile.
		defer f.arriving.Add(-1)
		err = f.checkRoom(request.Priority, int(f.arriving.Add(1)))
	}
	if err != nil {
		if !small {
			_ = f.Queue.Inputs.Remove(context.WithoutCancel(ctx), record.Upload, len(record.Sizes)+1) // or a sweep does
		}
		return nil, err
	}
	uploadOf(ctx).arrived()
	record.Job.Partitions, record.Job.Submitted = uint32(len(record.Sizes)), timestamppb.Now()
	if parent := span.SpanContext(); parent.IsValid() {
		record.Job.TraceId = parent.TraceID().String()
		propagation.TraceContext{}.Inject(ctx, propagation.MapCarrier(record.Trace))
	}
	stored, err := f.Queue.Add(context.WithoutCancel(ctx), record, request.IdempotencyKey == "" || request.FirstTry)
	if err != nil {
		return nil, err
	}
	if stored != record {
		return f.join(ctx, record, stored)
	}
	f.Metrics.Submitted(record.Job)
	f.Log.Info("accepted", "job", id, "key", key.Name, "partitions", len(record.Sizes))
	return f.answer(ctx, record, nil)
}

// checkRoom counts this front end's arriving jobs with those in the queue. It
// cannot see another's, so several together may pass the limit by that many.
// Urgent jobs have a tenth more, so that the others cannot keep them out. Jobs whose files are gone do not count.
func (f *Front) checkRoom(priority api.Priority, arriving int) error {
	limit := f.MaxJobs
	if priority == api.Priority_PRIORITY_URGENT {
		limit += max(limit/10, 1)
	}
	fits, err := f.Queue.HasAtMost(limit - arriving + int(f.orphans.Load()))
	if err == nil && !fits {
		return fmt.Errorf("%w: the queue is at its limit of %d jobs", queue.ErrFull, limit)
	}
	return err
}
