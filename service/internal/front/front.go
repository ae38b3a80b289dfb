// Package front is the service's face: the API, the status page, and the guard
// before both.
package front

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
	"github.com/provegraph/provegraph/service/internal/telemetry"
)

// The limits of a request.
const (
	maxMessage        = 16 << 20
	maxInput          = 16 << 30
	maxJSON           = 64 << 20
	maxPartitions     = 256
	maxIdempotencyKey = 256
)

const verifyAlias = "/" + api.ProverServiceName + "/Verify"

// Options are all required.
type Options struct {
	MaxJobs int
	// Patience is how long a job waits for files that are gone.
	Patience time.Duration
	Queue    *queue.Queue
	Roster   *queue.Roster
	Catalog  *keys.Catalog
	Metrics  *telemetry.Metrics
	Tracer   trace.Tracer
	Log      *slog.Logger
}

// A Front implements [api.ProverServiceHandler] and [api.VerifierServiceHandler].
type Front struct {
	Options
	arriving  atomic.Int64 // jobs that are on their way into the queue
	urgent    atomic.Int64 // calls that submit or await an urgent job
	refused   atomic.Int32 // the highest priority that is turned away
	stranded  atomic.Int64
	orphans   atomic.Int64              // those of them whose files this front end lacks too
	orphaned  map[queue.Route]time.Time // since when; only [Front.NoteStranded] uses it
	verifying *semaphore.Weighted       // a slot for each core

	waiting context.Context // ends when no call may wait any longer
	release context.CancelFunc
}

// New returns a front end that takes jobs.
func New(o Options) *Front {
	f := &Front{Options: o, verifying: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))}
	f.waiting, f.release = context.WithCancel(context.Background())
	return f
}

// Mount adds the API and the status page to mux.
func (f *Front) Mount(mux *http.ServeMux) {
	options := connect.WithHandlerOptions(
		connect.WithReadMaxBytes(maxMessage), connect.WithCompressMinBytes(64<<10), connect.WithInterceptors(interceptor{f}),
		connect.WithCodec(jsonCodec("json")), connect.WithCodec(jsonCodec("json; charset=utf-8")))
	mux.Handle(api.NewProverServiceHandler(f, options))
	mux.Handle(api.NewVerifierServiceHandler(f, options))
	mux.Handle(verifyAlias, connect.NewUnaryHandlerSimple(verifyAlias, f.Verify, options))
	mountPage(mux)
}

func invalid(err error) error { return connect.NewError(connect.CodeInvalidArgument, err) }

// coded gives an error its code, and counts it.
func (f *Front) coded(err error) error {
	if err == nil {
		return nil
	}
	code := connect.CodeInternal
	switch e, ok := errors.AsType[*connect.Error](err); {
	case ok:
		code, err = e.Code(), errors.New(e.Message())
	case errors.Is(err, queue.ErrNotFound), errors.Is(err, keys.ErrNotFound):
		code = connect.CodeNotFound
	case errors.Is(err, keys.ErrBadName), errors.Is(err, queue.ErrBadToken):
		code = connect.CodeInvalidArgument
	case errors.Is(err, queue.ErrFull):
		code = connect.CodeResourceExhausted
	case errors.Is(err, queue.ErrUnavailable):
		code = connect.CodeUnavailable
	case inputfile.IsShortage(err):
		f.Log.Warn("a request failed", "error", err)
		code, err = connect.CodeUnavailable, errors.New("the service's machine is short of file descriptors, memory or disk space")
	case errors.Is(err, context.Canceled):
		code = connect.CodeCanceled
	case errors.Is(err, context.DeadlineExceeded):
		code = connect.CodeDeadlineExceeded
	default:
		f.Log.Error("a request failed", "error", err)
		err = errors.New("the service failed: its log has the cause")
	}
	f.Metrics.Refused(code.String())
	return connect.NewError(code, err)
}

// interceptor joins the caller's trace, and passes errors through [Front.coded].
type interceptor struct{ *Front }

func traced(ctx context.Context, header http.Header) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(header))
}

func (i interceptor) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		response, err := next(traced(ctx, request.Header()), request)
		return response, i.coded(err)
	}
}

func (i interceptor) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		return i.coded(next(traced(ctx, conn.RequestHeader()), conn))
	}
}

func (interceptor) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}
