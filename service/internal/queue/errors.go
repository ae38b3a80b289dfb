package queue

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/provegraph/provegraph/service/internal/wait"
)

var (
	// ErrNotFound is for a job that was never accepted, or whose result has expired.
	ErrNotFound = errors.New("there is no such job, or its result has expired")
	// ErrFull is wrapped by the error for work that there is no room for at present.
	ErrFull = errors.New("there is no room for more work")
	// ErrUnavailable is wrapped by the error of a queue that does not answer. A
	// write may have been stored nonetheless.
	ErrUnavailable = errors.New("the queue is unavailable")
)

const (
	// tryTime is what a request that died with a server costs.
	tryTime = 3 * time.Second
	// patience outlasts the election of a new leader.
	patience = 20 * time.Second
)

// The codes that package jetstream has no name for.
const (
	codeAccountFull     jetstream.ErrorCode = 10002
	codeServerFull      jetstream.ErrorCode = 10023
	codeNoPeers         jetstream.ErrorCode = 10005 // too few servers are up, or have the room, for a new stream or consumer
	codeStorageExceeded jetstream.ErrorCode = 10047
	codeStoreFailed     jetstream.ErrorCode = 10077 // as by a stream at its limit
)

func errorCode(err error) jetstream.ErrorCode {
	if e, ok := errors.AsType[*jetstream.APIError](err); ok {
		return e.ErrorCode
	}
	return 0
}

// retry repeats a request while the servers are unreachable or without a leader.
func retry[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	start := time.Now()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		try, cancel := context.WithTimeout(ctx, tryTime)
		value, err := request(try)
		cancel()
		switch code := errorCode(err); {
		case err == nil:
			return value, nil
		case ctx.Err() != nil:
			return value, context.Cause(ctx)
		case code == codeAccountFull || code == codeServerFull || code == codeStoreFailed:
			return value, fmt.Errorf("%w: %w", ErrFull, err)
		case !passing(err):
			return value, err
		case time.Since(start) > patience || errors.Is(err, nats.ErrConnectionClosed):
			return value, fmt.Errorf("%w: %v", ErrUnavailable, err)
		}
		wait.Sleep(ctx, pause)
	}
}

// passing tells trouble with the servers from their answers.
func passing(err error) bool {
	if e, ok := errors.AsType[*jetstream.APIError](err); ok {
		const (
			notEnabled = jetstream.JSErrCodeJetStreamNotEnabledForAccount
			inFlight   = jetstream.JSErrCodeStreamWrongLastSequenceConstant // another write to the subject is under way
		)
		return e.ErrorCode != notEnabled &&
			(e.ErrorCode == inFlight || e.ErrorCode == codeNoPeers || e.Code == http.StatusServiceUnavailable || e.Code == http.StatusTooManyRequests)
	}
	return !errors.Is(err, nats.ErrMaxPayload)
}
