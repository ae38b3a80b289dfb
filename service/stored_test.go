//go:build linux

package service_test

import (
	"archive/zip"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
	"github.com/provegraph/provegraph/service/internal/queue"
)

// testdata/format1.zip has the data directory, and the stores of three NATS servers, as commit 60a9783 left
// them, and format1-journal.zip as a6a36a0 did. Each holds the jobs with the idempotency keys of storedJobs. The last two are still queued.
var storedJobs = []string{"proved", "failed", "witnesses", "json"}

const forEver = "876000h"

func checkStoredJobs(t *testing.T, c caller) {
	var ids []string
	for _, key := range storedJobs {
		ids = append(ids, queue.NewID(key))
	}
	assertDoubles(t, c.await(ids[0]), 1)
	_, err := c.Await(t.Context(), ids[1])
	assertFailed(t, err, api.Reason_REASON_UNSATISFIED, "does not satisfy")
	assertDoubles(t, c.await(ids[2]), 4, 5)
	assertDoubles(t, c.await(ids[3]), 3)
	assert.ElementsMatch(t, ids, c.list(true, 0))
}

func TestDataOfFormat1Opens(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, name := range []string{"format1", "format1-journal"} {
		t.Run(name, func(t *testing.T) { openStored(t, "testdata/"+name+".zip") })
	}
}

func openStored(t *testing.T, path string) {
	archive, root := must(zip.OpenReader(path))(t), t.TempDir()
	require.NoError(t, errors.Join(os.CopyFS(root, archive), archive.Close()))
	m := newMachine(t, "{}")
	// The queued JSON names no calculator, and must not get this one.
	write(t, m.keys, "zzz.zkey", read(t, fixture.Multiplier.Key()))
	other := calculatorScript(t, "zzz", "exit 1")

	t.Run("on one machine", func(t *testing.T) {
		m.t, m.data = t, filepath.Join(root, "data")
		for range 2 {
			server := m.serve("--keep-results", forEver, other)
			checkStoredJobs(t, dial(t, server.url(), client.Options{}))
			server.stop()
		}
		// The inputs of these jobs cannot be compared, so no proof of theirs is given for a new request.
		c := dial(t, m.serve("--keep-results", forEver, other).url(), client.Options{})
		assertDoubles(t, c.await(c.submit(under("proved"), doubling(9))), 9)
		assertDoubles(t, c.await(queue.NewID("proved")), 1)
	})
	t.Run("in a cluster", func(t *testing.T) {
		addresses := fixture.FreeAddresses(6)
		startNodes(t, addresses, root, "1GB")
		url := "nats://" + strings.Join(addresses[:3], ",nats://")
		serve := func(more string) *process {
			return launch(t, "provegraph", "serve", "--nats", url, "--keys", m.keys, "--listen", "127.0.0.1:0", "--keep-results", forEver, other, more)
		}
		refused := serve("--nats-shards=2")
		assert.Equal(t, 2, refused.exitCode())
		assert.Contains(t, refused.stderr.String(), "this one has 1")
		for _, server := range []*process{serve("--slots=1"), serve("--nats-shards=1")} { // both move the jobs
			checkStoredJobs(t, dial(t, server.url(), client.Options{Retry: time.Minute}))
		}
		js := connectJetStream(t, url)
		awaitOnlyResults(t, js)
		_, err := js.Stream(t.Context(), "PROVEGRAPH_JOBS")
		assert.ErrorIs(t, err, jetstream.ErrStreamNotFound)
	})
}

func TestADamagedInputIsNotProved(t *testing.T) {
	for name, damaged := range map[string][]byte{"to other good values": wtns(2, 4, 8), "to bad values": wtns(2, 4, 6), "past reading": make([]byte, len(wtns(2, 3, 6)))} {
		t.Run(name, func(t *testing.T) {
			r := start(t, service.Options{Config: newGate().config()})
			id := r.submit(to(product), large(3))
			stopped, stop := context.WithCancel(t.Context())
			stop()
			require.NoError(t, r.service.Shutdown(stopped))
			inputs := r.stored("inputs/*.0")
			require.Len(t, inputs, 1)
			for path := range inputs {
				write(t, r.options.Data, path, padded(damaged, 64<<10))
			}
			_, err := start(t, service.Options{Data: r.options.Data, Keys: r.options.Keys}).Await(t.Context(), id)
			assertFailed(t, err, api.Reason_REASON_DAMAGED, "submit it again")
		})
	}
}
