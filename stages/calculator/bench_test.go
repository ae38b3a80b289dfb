package calculator_test

import (
	"bytes"
	"context"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/lockstep"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/calculator"
)

// BenchmarkWitness times reading PROVEGRAPH_TEST_INPUT and calculating its witness with the compiled
// calculator PROVEGRAPH_TEST_WASM, and compares that with PROVEGRAPH_TEST_WTNS if it is set. Under garbage
// collection it also reports the longest that another goroutine was kept from running. Choose the cores with GOMAXPROCS.
func BenchmarkWitness(b *testing.B) {
	wasm, input := os.Getenv("PROVEGRAPH_TEST_WASM"), os.Getenv("PROVEGRAPH_TEST_INPUT")
	if wasm == "" || input == "" {
		b.Skip("set PROVEGRAPH_TEST_WASM to a calculator, and PROVEGRAPH_TEST_INPUT to its input.json")
	}
	c, err := calculator.Open(b.Context(), wasm, calculator.Options{})
	require.NoError(b, err)
	defer func() { require.NoError(b, c.Close()) }()
	calculate := func(b *testing.B) {
		for b.Loop() {
			in, err := c.ReadInput(input)
			require.NoError(b, err)
			_, err = in.Witness(b.Context())
			require.NoError(b, err)
		}
	}
	b.Run("alone", calculate)
	// As in a prover, these read no JSON and get memory that has been used before.
	in, err := c.ReadInput(input)
	require.NoError(b, err)
	key := &groth16.ProvingKey{Curve: c.Info().Curve, Variables: c.Info().Variables}
	want, err := in.Witness(b.Context())
	require.NoError(b, err)
	if path := os.Getenv("PROVEGRAPH_TEST_WTNS"); path != "" {
		require.True(b, bytes.HasSuffix(read(b, path), arith.Bytes(want)), "the witness differs")
	}
	pooled := func(b *testing.B, next func() bool) {
		dst := stages.Values{Witness: slices.Repeat([]curve.Scalar{{7}}, len(want))}
		ran := false
		for ; next(); ran = true {
			assert.NoError(b, in.Synthesize(b.Context(), key, dst))
		}
		assert.True(b, !ran || slices.Equal(want, dst.Witness))
	}
	b.Run("into pooled memory", func(b *testing.B) { pooled(b, b.Loop) })
	b.Run("many at once", func(b *testing.B) { b.RunParallel(func(pb *testing.PB) { pooled(b, pb.Next) }) })
	b.Run("eight in lockstep", func(b *testing.B) {
		dst := make([][]curve.Scalar, 8)
		for i := range dst {
			dst[i] = make([]curve.Scalar, len(want))
		}
		for b.Loop() {
			lockstep.Run(b.Context(), arith.ID(key.Curve).Fr(), len(dst), func(ctx context.Context, i int) {
				assert.NoError(b, in.Synthesize(ctx, key, stages.Values{Witness: dst[i]}))
			})
		}
		assert.True(b, slices.Equal(want, dst[len(dst)-1]))
	})
	b.Run("under garbage collection", func(b *testing.B) {
		var longest time.Duration
		last := time.Now()
		stopCollecting := every(50*time.Millisecond, runtime.GC)
		stopWatching := every(time.Millisecond, func() {
			now := time.Now()
			longest, last = max(longest, now.Sub(last)), now
		})
		calculate(b)
		stopWatching()
		longest = max(longest, time.Since(last))
		stopCollecting()
		b.ReportMetric(longest.Seconds()*1000, "max-stall-ms")
	})
}

// every calls f on a goroutine of its own until stop returns.
func every(interval time.Duration, f func()) (stop func()) {
	done := make(chan struct{})
	go func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				f()
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}
