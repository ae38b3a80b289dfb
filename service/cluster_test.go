//go:build linux

package service_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"connectrpc.com/connect"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

// A member is a process of the cluster, which can be started again.
type member struct {
	*process
	restart func() *process
}

func newMember(t testing.TB, role string, args ...string) *member {
	m := &member{restart: func() *process { return launch(t, role, args...) }}
	m.process = m.restart()
	return m
}

func logQueue(t *testing.T, js jetstream.JetStream) {
	for stream := range js.ListStreams(t.Context()).Info() {
		t.Logf("%s: %d messages from %d", stream.Config.Name, stream.State.Msgs, stream.State.FirstSeq)
	}
	for c := range must(js.Stream(t.Context(), "PROVEGRAPH_WORK"))(t).ListConsumers(t.Context()).Info() {
		t.Logf("%s: %d waiting, %d lent, delivered to %d, settled to %d", c.Name, c.NumPending, c.NumAckPending, c.Delivered.Stream, c.AckFloor.Stream)
	}
}

// startNodes starts NATS servers. The first half of the addresses is for clients, and the second for routes.
func startNodes(t testing.TB, addresses []string, root, store string, more ...string) (nodes []*member) {
	routes := addresses[len(addresses)/2:]
	for i := range routes {
		dir := filepath.Join(root, fmt.Sprint("node", i))
		nodes = append(nodes, newMember(t, "nats", write(t, t.TempDir(), "nats.conf", fmt.Appendf(nil, `
			server_name: "%d-node", listen: %q
			jetstream {store_dir: %q, sync_interval: always, max_file_store: %s}
			cluster {name: provegraph, listen: %q, routes: ["nats://%s"]}
			%s`,
			i, addresses[i], dir, store, routes[i], strings.Join(routes, `", "nats://`), strings.Join(more, "\n")))))
	}
	for _, node := range nodes {
		node.awaitLog("Server is ready")
	}
	return nodes
}

func TestClusterWithAFullStore(t *testing.T) {
	skipIfShort(t)
	addresses, keys := fixture.FreeAddresses(6), keyDir(t)
	url, nodes := "nats://"+strings.Join(addresses[:3], ",nats://"), startNodes(t, addresses, t.TempDir(), "24MB")
	var fronts []*process
	for range 2 {
		fronts = append(fronts, launch(t, "provegraph", "serve", "--nats", url, "--no-worker", "--keys", keys, "--listen", "127.0.0.1:0"))
	}
	var accepted sync.Map
	var clients sync.WaitGroup
	for i := range 8 {
		c := dial(t, fronts[i%2].url(), client.Options{})
		clients.Go(func() {
			for n := 1000 * i; ; n++ {
				name := fmt.Sprint("key", n) // each job has a key of its own
				write(t, keys, name+".zkey", distinctKey(t, n))
				job, err := c.Submit(t.Context(), to(name), client.Bytes(padded(wtns(2, uint64(n), 2*uint64(n)), 256<<10)))
				if err != nil {
					assertCode(t, err, connect.CodeResourceExhausted, "keep a quarter free")
					return
				}
				accepted.Store(job.Id, n)
			}
		})
	}
	clients.Wait()
	launch(t, "provegraph", "worker", "--nats", url, "--keys", keys)
	c, count := dial(t, fronts[0].url(), client.Options{Retry: time.Minute}), 0
	for id, n := range accepted.Range {
		assertDoubles(t, c.await(id.(string)), n.(int))
		count++
	}
	assert.Greater(t, count, 55, "most of the store is used")
	assertDoubles(t, c.prove(product, client.Bytes(padded(wtns(2, 1, 2), 8<<20))), 1)

	readiness := func(want int) {
		eventually(t, fmt.Sprint("status ", want), func() bool {
			status, _ := fetch(t, fronts[0].url()+"/readyz", "")
			return status == want
		})
	}
	readiness(http.StatusOK)
	nodes[0].kill()
	nodes[1].kill()
	time.Sleep(2 * time.Second) // the last answer is kept for one
	for range 5 {
		status, _ := fetch(t, fronts[0].url()+"/readyz", "")
		assert.Equal(t, http.StatusServiceUnavailable, status, "without a quorum")
	}
	nodes[0].process = nodes[0].restart()
	readiness(http.StatusOK)
}

func TestClusterUnderKills(t *testing.T) {
	skipIfShort(t)
	// The sleep is long enough that a worker has partitions whenever it is killed.
	jobs, submitters, severalEvery, slots, config := 300, 12, 10, "2", hindered("{sleep: 100ms}")
	if fixture.IsSlow() {
		jobs, submitters, severalEvery, slots, config = 100_000, 512, 500, "128", "{}"
	}
	addresses, keys := fixture.FreeAddresses(8), keyDir(t)
	url := "nats://" + strings.Join(addresses[:3], ",nats://")
	var fronts, workers []*member
	nodes := startNodes(t, addresses[:6], t.TempDir(), "1GB")
	var clients []caller
	for _, address := range addresses[6:] {
		fronts = append(fronts, newMember(t, "provegraph", "serve", "--nats", url, "--no-worker", "--keys", keys, "--listen", address,
			"--nats-shards", "2", "--rate", "1000000", "--log-level", "warn"))
		clients = append(clients, dial(t, "http://"+address, client.Options{}))
	}
	config = write(t, t.TempDir(), "config.yaml", []byte(config))
	for range 3 {
		workers = append(workers, newMember(t, "provegraph", "worker", "--nats", url, "--keys", keys, "--config", config, "--slots", slots, "--log-level", "warn"))
	}
	for _, c := range clients {
		c.awaitWorkers(3)
	}

	// A client turns to the other front end when one fails it.
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	persist := func(i int, call func(caller) (*api.Job, error)) *api.Job {
		for ; ; i++ {
			job, err := call(clients[i%2])
			if !client.Retryable(err) || ctx.Err() != nil {
				assert.NoError(t, err)
				return job
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	doublings := func(i int) []int {
		if i%severalEvery == 9 {
			return []int{i, 1000 + i, 2000 + i}
		}
		return []int{i}
	}
	var next, ended atomic.Int64
	results := make([]*api.Job, jobs)
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer cancel()
	for range submitters {
		traffic.Go(func() {
			for i := int(next.Add(1) - 1); i < jobs; i = int(next.Add(1) - 1) {
				var inputs []client.Input
				for _, n := range doublings(i) {
					inputs = append(inputs, doubling(n))
				}
				request := &api.SubmitRequest{Key: product, IdempotencyKey: fmt.Sprint(i), Priority: api.Priority(i % 4)}
				if job := persist(i, func(c caller) (*api.Job, error) { return c.Submit(ctx, request, inputs...) }); job != nil {
					results[i] = persist(i, func(c caller) (*api.Job, error) { return c.Await(ctx, job.Id) })
				}
				for _, proof := range results[i].GetProofs() {
					proof.Timeline = nil // which would take most of this process's memory
				}
				ended.Add(1)
			}
		})
	}

	js := connectJetStream(t, url)
	defer func() {
		if t.Failed() {
			logQueue(t, js)
		}
	}()
	leader := func(stream string) *member {
		var name string
		eventually(t, "a leader", func() bool {
			if stream, err := js.Stream(t.Context(), stream); err == nil {
				name = stream.CachedInfo().Cluster.Leader
			}
			return name != ""
		})
		return nodes[name[0]-'0']
	}
	after := func(percent int) {
		t.Helper()
		for ended.Load() < int64(jobs*percent/100) {
			before := ended.Load()
			eventually(t, "another job to end", func() bool { return ended.Load() > before })
		}
		t.Logf("%s: %d jobs have ended", time.Now().Format(time.TimeOnly), ended.Load())
	}
	bounce := func(m *member) {
		m.kill()
		m.process = m.restart()
	}
	after(10)
	bounce(workers[0])
	after(23)
	bounce(fronts[0])
	after(36)
	node := leader("PROVEGRAPH_WORK")
	node.kill()
	after(56)
	node.process = node.restart()
	bounce(workers[1])
	after(73)
	if fixture.IsSlow() {
		bounce(leader("PROVEGRAPH_RESULTS"))
		after(80)
		for _, node := range nodes {
			node.kill()
		}
		for _, node := range nodes {
			node.process = node.restart()
		}
		after(90)
	}
	workers[2].kill()
	fronts[1].kill()
	after(100)
	require.False(t, t.Failed())

	var ids []string
	var longest time.Duration
	for i, job := range results {
		longest = max(longest, job.Ended.AsTime().Sub(job.Submitted.AsTime()))
		ids = append(ids, job.Id)
		if i%(jobs/300) != 0 { // the worker has verified it
			require.True(t, job.Proofs[0].Verified)
			require.JSONEq(t, fmt.Sprintf(`["%d"]`, 2*i), job.Proofs[0].PublicJson)
			continue
		}
		assertDoubles(t, job, doublings(i)...)
		assert.Equal(t, job.Proofs[0].ProofJson, clients[0].job(job.Id).Proofs[0].ProofJson, "a result never changes")
	}
	t.Log("the longest job took", longest)
	listed := clients[0].list(true, 500)
	slices.Sort(ids)
	slices.Sort(listed)
	assert.True(t, slices.Equal(ids, listed), "each job has ended once")
	assert.Len(t, slices.Compact(ids), jobs)
	eventually(t, "the queue to empty", func() bool { return clients[0].status().Unfinished == 0 })
}
