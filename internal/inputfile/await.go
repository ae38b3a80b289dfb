package inputfile

import (
	"context"
	"io"

	"github.com/sourcegraph/conc/panics"
)

// Await returns what read does, or ctx's cause as soon as ctx ends, and then leaves
// read to finish alone. It is for work that takes no context and is safe to abandon,
// such as opening a named pipe, which lasts until its other end is open.
func Await[T any](ctx context.Context, read func() (T, error)) (T, error) {
	return await(ctx, read, func(T) {})
}

// AwaitOpen is [Await], and closes a result that comes too late.
func AwaitOpen[T io.Closer](ctx context.Context, open func() (T, error)) (T, error) {
	return await(ctx, open, func(late T) { _ = late.Close() })
}

func await[T any](ctx context.Context, f func() (T, error), discard func(T)) (T, error) {
	var (
		value, none T
		err         error
		catcher     panics.Catcher
	)
	done := make(chan struct{})
	go func() {
		catcher.Try(func() { value, err = f() })
		select {
		case done <- struct{}{}:
		case <-ctx.Done():
			if err == nil && catcher.Recovered() == nil {
				discard(value)
			}
		}
	}()
	select {
	case <-done:
		catcher.Repanic()
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
