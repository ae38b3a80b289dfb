package calculator_test

import (
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/stages/calculator"
)

// BenchmarkWitness times reading PROVEGRAPH_TEST_INPUT and calculating its witness
// with the compiled calculator PROVEGRAPH_TEST_WASM. Under garbage collection it
// also reports the longest that another goroutine was kept from running.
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
