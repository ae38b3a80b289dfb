//go:build linux

package service_test

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
	"github.com/provegraph/provegraph/service/internal/queue"
)

// The benchmarks start each server as a process, with its store under TMPDIR. An operation is one job, so give
// -benchtime as a count. They prove one constraint on the CPU, unless these variables say otherwise:
//
//	PROVEGRAPH_TEST_KEY      a .zkey, with its .wasm beside it, which is proved on the default device
//	PROVEGRAPH_TEST_INPUTS   a directory of its inputs, which are sent in turn
//	PROVEGRAPH_TEST_CLIENTS  how many jobs are under way at once; 1,024 by default
//	PROVEGRAPH_TEST_FRONT    more flags for the front end of a cluster
//	PROVEGRAPH_TEST_WORKER   more flags for the process that proves

// BenchmarkCluster has three NATS servers that sync every write, a front end and a worker.
func BenchmarkCluster(b *testing.B) {
	addresses := fixture.FreeAddresses(6)
	url, nodes := "nats://"+strings.Join(addresses[:3], ",nats://"), startNodes(b, addresses, b.TempDir(), "16GB")
	front := launch(b, "provegraph", append([]string{"serve", "--nats", url, "--no-worker", "--keys", filepath.Dir(benchKey()), "--listen", "127.0.0.1:0", "--rate", "1000000"},
		strings.Fields(os.Getenv("PROVEGRAPH_TEST_FRONT"))...)...)
	worker := launch(b, "provegraph", benchWorker("worker", "--nats", url)...)
	worker.awaitLog("msg=ready")
	sendJobs(b, front.url(), map[string][]*process{"nats": {nodes[0].process, nodes[1].process, nodes[2].process}, "front": {front}, "worker": {worker}})
}

// BenchmarkServe has one process with its own queue.
func BenchmarkServe(b *testing.B) {
	server := launch(b, "provegraph", benchWorker("serve", "--data", b.TempDir(), "--listen", "127.0.0.1:0", "--rate", "1000000")...)
	sendJobs(b, server.url(), map[string][]*process{"serve": {server}})
}

// BenchmarkQueue is [BenchmarkCluster] without HTTP and proofs, so it shows what the servers alone can carry.
// Inputs and results have 2 KB, and each job is awaited.
func BenchmarkQueue(b *testing.B) {
	for _, layout := range [][2]int{{3, 1}, {3, 3}, {9, 3}} {
		b.Run(fmt.Sprintf("servers=%d,shards=%d", layout[0], layout[1]), func(b *testing.B) { benchQueue(b, layout[0], layout[1]) })
	}
}

func benchQueue(b *testing.B, servers, shards int) {
	const size, atOnce = 2000, 8192
	addresses, ctx := fixture.FreeAddresses(2*servers), b.Context()
	groups := map[string][]*process{}
	for _, node := range startNodes(b, addresses, b.TempDir(), "16GB") {
		groups["nats"] = append(groups["nats"], node.process)
	}
	open := func(server int, settings *queue.Settings) *queue.Queue {
		link := must(queue.Dial(queue.Outside{URL: "nats://" + addresses[server]}, slog.New(slog.DiscardHandler)))(b)
		b.Cleanup(link.Close)
		return must(queue.Open(ctx, link, settings))(b)
	}
	front := open(0, &queue.Settings{KeepResults: time.Hour, Shards: shards})
	route, filling := queue.Route{Digest: strings.Repeat("0", 64)}, strings.Repeat("x", size)
	var working sync.WaitGroup
	for shard := range shards {
		worker := open(servers-1-shard, nil)
		tap := must(worker.Tap(ctx, queue.Lane{Route: route, Priority: api.Priority_PRIORITY_NORMAL, Source: 1 + shard}, time.Minute))(b)
		working.Go(func() {
			for pace := time.Tick(worker.Gathering(atOnce)); ctx.Err() == nil; <-pace {
				tasks, _ := tap.Pull(atOnce / 4) // one that is lost comes back
				for _, task := range tasks {
					working.Go(func() {
						if r, err := task.Record(ctx); err == nil {
							_ = task.Finish(ctx, r, &api.Proof{ProofJson: filling})
						}
						task.Done()
					})
				}
			}
		})
	}
	b.Cleanup(working.Wait)
	measure(b, atOnce, groups, func() error {
		job := &api.Job{Id: queue.NewID(""), KeyDigest: route.Digest, Partitions: 1, Priority: api.Priority_PRIORITY_NORMAL, Submitted: timestamppb.Now()}
		r, err := front.Add(ctx, &queue.Record{Job: job, Upload: queue.NewUpload(), Sizes: []int64{size}, Input: []byte(filling)}, true)
		if err == nil {
			r, err = front.Await(ctx, job.Id, nil)
		}
		if err == nil && r.Job.Proofs[0].ProofJson != filling {
			err = fmt.Errorf("job %s has another result", job.Id)
		}
		return err
	})
}

func benchKey() string { return cmp.Or(os.Getenv("PROVEGRAPH_TEST_KEY"), fixture.Multiplier.Key()) }

func benchWorker(args ...string) []string {
	device := "--device auto"
	if os.Getenv("PROVEGRAPH_TEST_KEY") == "" {
		device = "--slots 256"
	}
	return append(append(args, "--keys", filepath.Dir(benchKey())), strings.Fields(device+" "+os.Getenv("PROVEGRAPH_TEST_WORKER"))...)
}

// cpuTimes returns what each process has used, in milliseconds.
func cpuTimes(b *testing.B, processes []*process) []float64 {
	const tick = 10
	used := make([]float64, len(processes))
	for i, p := range processes {
		for _, ticks := range strings.Fields(string(read(b, fmt.Sprintf("/proc/%d/stat", p.Process.Pid))))[13:15] {
			used[i] += tick * float64(must(strconv.Atoi(ticks))(b))
		}
	}
	return used
}

// sendJobs gives each job an idempotency key, as the clients do by default.
func sendJobs(b *testing.B, url string, groups map[string][]*process) {
	paths := []string{fixture.Multiplier.Witness()}
	if dir := os.Getenv("PROVEGRAPH_TEST_INPUTS"); dir != "" {
		paths = must(filepath.Glob(filepath.Join(dir, "*")))(b)
	}
	var inputs []client.Input
	for _, path := range paths {
		inputs = append(inputs, client.Bytes(read(b, path)))
	}
	c := must(client.New(url, client.Options{Retry: time.Minute}))(b)
	defer c.Close()
	atOnce := must(strconv.Atoi(cmp.Or(os.Getenv("PROVEGRAPH_TEST_CLIENTS"), "1024")))(b)
	request := &api.SubmitRequest{Key: strings.TrimSuffix(filepath.Base(benchKey()), ".zkey")}
	var sent atomic.Int64
	measure(b, atOnce, groups, func() error {
		job, err := c.Prove(b.Context(), request, inputs[int(sent.Add(1))%len(inputs)])
		if err == nil && !job.Proofs[0].Verified {
			err = fmt.Errorf("job %s was not verified", job.Id)
		}
		return err
	})
}

// measure reports the rate of jobs, and each group's CPU time for one.
func measure(b *testing.B, atOnce int, groups map[string][]*process, prove func() error) {
	var clients errgroup.Group
	clients.SetLimit(atOnce)
	for range atOnce { // to load the key and open the connections
		clients.Go(prove)
	}
	require.NoError(b, clients.Wait())

	before, start := map[string][]float64{}, time.Now()
	for name, group := range groups {
		before[name] = cpuTimes(b, group)
	}
	for b.Loop() {
		clients.Go(prove)
	}
	require.NoError(b, clients.Wait())
	b.ReportMetric(float64(b.N)/time.Since(start).Seconds(), "jobs/s")
	for name, group := range groups {
		var all, most float64
		for i, used := range cpuTimes(b, group) {
			all, most = all+used-before[name][i], max(most, used-before[name][i])
		}
		b.ReportMetric(all/float64(b.N), name+"-cpu-ms/job")
		if len(group) > 1 {
			b.ReportMetric(most/float64(b.N), "busiest-cpu-ms/job")
		}
	}
}
