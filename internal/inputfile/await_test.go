package inputfile

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

type closable struct{ closed bool }

func (c *closable) Close() error {
	c.closed = true
	return nil
}

func TestAwaitOpen(t *testing.T) {
	t.Run("leaves open what it returns", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			got, err := AwaitOpen(ctx, func() (*closable, error) { return new(closable), nil })
			cancel()
			synctest.Wait()
			require.NoError(t, err)
			require.False(t, got.closed)
		})
	})
	t.Run("gives up with the context, and closes what comes later", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			cause, late, writer := errors.New("enough"), new(closable), make(chan struct{})
			got, err := AwaitOpen(ctx, func() (*closable, error) {
				cancel(cause)
				<-writer
				return late, nil
			})
			require.Equal(t, cause, err)
			require.Nil(t, got)
			close(writer)
			synctest.Wait()
			require.True(t, late.closed)
		})
	})
	t.Run("panics on the caller's goroutine", func(t *testing.T) {
		require.Panics(t, func() { _, _ = AwaitOpen(t.Context(), func() (*closable, error) { panic("broken") }) })
	})
}
