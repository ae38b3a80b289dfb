//go:build linux

package service_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/sourcegraph/conc/pool"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

// BenchmarkCluster sends jobs of one constraint through three NATS servers that sync every write. The
// servers, a front end, a worker and the clients share this process and the disk under TMPDIR.
func BenchmarkCluster(b *testing.B) {
	addresses := fixture.FreeAddresses(6)
	for i := range 3 {
		options := new(server.Options)
		require.NoError(b, options.ProcessConfigString(fmt.Sprintf(`server_name: "%d-node", listen: %q
			jetstream {store_dir: %q, sync_interval: always}
			cluster {name: provegraph, listen: %q, routes: ["nats://%s"]}`,
			i, addresses[i], b.TempDir(), addresses[3+i], strings.Join(addresses[3:], `", "nats://`))))
		options.NoSigs = true
		node, err := server.NewServer(options)
		require.NoError(b, err)
		node.Start()
		b.Cleanup(node.Shutdown)
	}
	s, err := service.Start(b.Context(), service.Options{
		NATS: service.NATS{URL: "nats://" + strings.Join(addresses[:3], ",nats://")}, Keys: filepath.Dir(fixture.Multiplier.Key()),
		Listen: "127.0.0.1:0", Rate: 1e6, Slots: 64, Config: pipelines.Config{Device: "cpu"}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(b, err)
	defer func() { require.NoError(b, s.Shutdown(context.Background())) }()
	c, err := client.New(s.URL(), client.Options{Retry: time.Minute})
	require.NoError(b, err)
	defer c.Close()

	const jobs, atOnce = 1000, 64
	for b.Loop() {
		clients := pool.New().WithErrors().WithMaxGoroutines(atOnce)
		for range jobs {
			clients.Go(func() error {
				job, err := c.Prove(b.Context(), &api.SubmitRequest{Key: "circuit"}, client.File(fixture.Multiplier.Witness()))
				if err == nil && !job.Proofs[0].Verified {
					err = fmt.Errorf("job %s was not verified", job.Id)
				}
				return err
			})
		}
		require.NoError(b, clients.Wait())
	}
	b.ReportMetric(float64(jobs*b.N)/b.Elapsed().Seconds(), "jobs/s")
}
