package bench

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestLoad(t *testing.T) {
	t.Run("leaves the warm-up out, and is not upset by jobs that end together", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			steady, err := load{lanes: 4, skip: 4, count: 200}.run(t.Context(), func(_ context.Context, i int) error {
				if i < 4 {
					time.Sleep(time.Minute)
				}
				time.Sleep(time.Second / 2)
				return nil
			})
			require.NoError(t, err)
			require.Equal(t, 200, steady.Count)
			require.Equal(t, time.Second/2, steady.Latency)
			require.InEpsilon(t, 8, steady.PerSecond, 0.001)
		})
	})
	t.Run("stops at a job's error", func(t *testing.T) {
		fault := errors.New("a fault")
		_, err := load{lanes: 3, time: time.Hour}.run(t.Context(), func(ctx context.Context, i int) error {
			if i == 7 {
				return fault
			}
			return ctx.Err()
		})
		require.Equal(t, fault, err)
	})
}

func TestTheSteadyStateLeavesOutTheLastProof(t *testing.T) {
	require.Equal(t, []time.Duration{7, 6}, steadyGaps([]time.Duration{9, 16, 22, 25}))
}
