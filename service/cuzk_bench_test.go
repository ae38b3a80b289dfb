//go:build linux

package service_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
)

// BenchmarkCuzk times `serve --cuzk` on the default device, as Curio calls it. It sends one PoRep alone, then as many at
// once as -benchtime counts, and then two more with WinningPoSts among them. It makes keys for sectors of 2 KiB, unless
// PROVEGRAPH_TEST_PARAMS names a directory with those two keys for 32 GiB. PROVEGRAPH_TEST_WORKER has more flags for the service.
func BenchmarkCuzk(b *testing.B) {
	server, porep, winning := serveCurio(b)
	alone, background := porep.order(0), []*order{porep.order(1), porep.order(2)}
	var crowd, urgent []*order
	for b.Loop() {
		crowd = append(crowd, porep.order(3+len(crowd)))
	}
	require.GreaterOrEqual(b, len(crowd), 3, "too few PoReps for a steady state")
	for seed := range 20 {
		urgent = append(urgent, winning.order(seed))
	}

	first, ends := place(alone)[0], place(crowd...)
	b.Log("the PoReps ended after", ends)
	var sealing sync.WaitGroup
	var waits []time.Duration
	sealing.Go(func() { place(background...) })
	for i, o := range urgent {
		time.Sleep(first / time.Duration(len(urgent)) * time.Duration(2+i%5) / 4) // so that they meet different stages
		waits = append(waits, place(o)...)
	}
	sealing.Wait()
	require.NoError(b, server.Process.Signal(syscall.SIGTERM)) // so that it completes a trace file
	require.Zero(b, server.exitCode())
	for _, o := range slices.Concat([]*order{alone}, crowd, background, urgent) {
		o.assertProves(o.result, o.seed)
	}

	steady := ends[:len(ends)-1] // the last has no successor to slow it
	slices.Sort(waits)
	b.ReportMetric(float64(slices.Max(ends))/float64(len(ends)), "ns/op")
	b.ReportMetric((slices.Max(steady)-steady[0]).Seconds()/float64(len(steady)-1), "steady-s")
	b.ReportMetric(first.Seconds(), "alone-s")
	b.ReportMetric(waits[len(waits)/2].Seconds(), "winning-median-s")
	b.ReportMetric(slices.Max(waits).Seconds(), "winning-worst-s")
}

// serveCurio starts a process with both keys loaded, and returns a caller for each.
func serveCurio(b *testing.B) (server *process, porep, winning curio) {
	given, size := os.Getenv("PROVEGRAPH_TEST_PARAMS"), "32GiB"
	if given == "" {
		size = "2KiB"
	}
	params := cmp.Or(given, b.TempDir())
	args := []string{"serve", "--device", "auto", "--data", b.TempDir(), "--params", params, "--listen", "127.0.0.1:0", "--cuzk", "127.0.0.1:0"}
	caller := func(kind sector.Kind) curio {
		c := curio{t: b, circuit: must(sector.Parse(kind.String(), size))(b), params: params}
		if given == "" {
			c.makeKey(size)
		}
		args = append(args, "--preload", c.circuit.String())
		return c
	}
	winning, porep = caller(sector.Winning), caller(sector.PoRep)
	server = launch(b, "provegraph", append(args, strings.Fields(os.Getenv("PROVEGRAPH_TEST_WORKER"))...)...)
	address := server.awaitLog(`msg="answering Curio" address=(\S+)`)[1]
	return server, porep.at(b, address), winning.at(b, address)
}

// An order is a request that is made before the timing starts, and checked after it ends.
type order struct {
	curio
	seed    uint64
	message *cuzkv1.ProveRequest
	result  *cuzkv1.AwaitProofResponse
}

func (c curio) order(seed int) *order {
	return &order{curio: c, seed: uint64(seed), message: &cuzkv1.ProveRequest{Submit: c.request(fmt.Sprint(c.circuit, "-", seed), uint64(seed))}}
}

// place sends the orders at once, and returns the times after which they ended, earliest first.
func place(orders ...*order) []time.Duration {
	var callers sync.WaitGroup
	ends, start := make([]time.Duration, len(orders)), time.Now()
	for i, o := range orders {
		callers.Go(func() {
			response, err := o.Prove(o.t.Context(), o.message)
			ends[i], o.result = time.Since(start), response.GetResult()
			assert.NoError(o.t, err)
		})
	}
	callers.Wait()
	slices.Sort(ends)
	return ends
}
