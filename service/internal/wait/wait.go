// Package wait has sleeps that a context can end.
package wait

import (
	"context"
	"time"
)

// Sleep waits for d, and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool { return SleepOr(ctx, d, nil) }

// SleepOr is [Sleep] that also ends when early delivers.
func SleepOr(ctx context.Context, d time.Duration, early <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-early:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Signal wakes a [SleepOr], now or at its next call. The channel has room for one signal, and further ones are dropped.
func Signal(early chan<- struct{}) {
	select {
	case early <- struct{}{}:
	default:
	}
}
