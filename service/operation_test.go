//go:build linux

package service_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

func (c caller) key(name string) *api.Key {
	c.t.Helper()
	keys := must(c.API().ListKeys(c.t.Context(), new(api.ListKeysRequest)))(c.t).Keys
	if i := slices.IndexFunc(keys, func(k *api.Key) bool { return k.Name == name }); i >= 0 {
		return keys[i]
	}
	return nil
}

// mapped reports whether this process has a file mapped, as it has a loaded .zkey.
func mapped(t *testing.T, path string) bool {
	return strings.Contains(string(read(t, "/proc/self/maps")), path)
}

func TestKeys(t *testing.T) {
	g := newGate()
	r := start(t, service.Options{Config: g.config()})
	file, request := filepath.Join(r.options.Keys, product+".zkey"), &api.KeyRequest{Key: product}
	key := r.key(product)
	assert.Equal(t, api.Family_FAMILY_CIRCOM, key.Family)
	assert.True(t, key.Calculator)
	assert.Len(t, key.Workers, 1)
	assert.Empty(t, key.Loaded)
	assert.False(t, mapped(t, file))

	assert.Equal(t, key.Workers, must(r.API().PreloadKey(t.Context(), request))(t).Key.Loaded)
	assert.True(t, mapped(t, file))

	id, evicted := r.submit(to(product), doubling(1)), make(chan *api.KeyResponse, 1)
	g.awaitHolding(t, 1)
	go func() {
		response, err := r.API().EvictKey(t.Context(), request)
		assert.NoError(t, err)
		evicted <- response
	}()
	assert.Never(t, func() bool { return len(evicted) > 0 }, 300*time.Millisecond, 10*time.Millisecond, "a proof is using it")
	g.open()
	assert.Empty(t, (<-evicted).GetKey().GetLoaded())
	assert.False(t, mapped(t, file))
	assertDoubles(t, r.await(id), 1)
	assertDoubles(t, r.prove(product, doubling(2)), 2)

	_, err := r.API().EvictKey(t.Context(), &api.KeyRequest{Key: product, Worker: "nobody"})
	assertCode(t, err, connect.CodeFailedPrecondition, "no such worker")

	t.Run("a key that is only touched is loaded again", func(t *testing.T) {
		require.NoError(t, os.Chtimes(file, time.Time{}, time.Now().Add(time.Hour)))
		_, err := r.Prove(t.Context(), to(product), client.Bytes(wtns(2, 2, 5)))
		assertFailed(t, err, api.Reason_REASON_UNSATISFIED, "does not satisfy")
	})
	t.Run("a key that is replaced is another key", func(t *testing.T) {
		write(t, r.options.Keys, product+".zkey", read(t, fixture.Nested.Key()))
		job := r.in(t).prove(product, client.File(fixture.Nested.Witness()))
		assert.NotEqual(t, key.Digest, job.KeyDigest)
		assert.JSONEq(t, string(read(t, fixture.Nested.Public())), job.Proofs[0].PublicJson)
		eventually(t, "the old one to be freed", func() bool { return !mapped(t, file+" (deleted)") })
	})
}

func TestAKeyMakesRoomForItself(t *testing.T) {
	keys := t.TempDir()
	input := addBellman(t, keys)
	write(t, keys, "twin.density", read(t, filepath.Join(keys, "bits.density")))
	write(t, keys, "twin.params", append(read(t, filepath.Join(keys, "bits.params")), "a transcript"...))

	// On the CPU, such a key's points are a copy in host memory.
	whole := func(r *rig) int64 { return r.status().Workers[0].Pools[0].Size }
	roomy := start(t, service.Options{Keys: keys, Config: pipelines.Config{Resources: pipelines.Resources{HostMemory: pipelines.GiB}}})
	must(roomy.API().PreloadKey(t.Context(), &api.KeyRequest{Key: "bits"}))(t)
	points := int64(pipelines.GiB) - whole(roomy)
	require.Positive(t, points)
	prover := must(pipelines.Open(pipelines.Config{Device: "cpu"}))(t)
	defer func() { _ = prover.Close() }()
	proof := must(prover.LoadKey(t.Context(), fixture.BitsBLS.Key()))(t).Resident().HostBytes() + 3*device.VectorBytes(1024)

	r := start(t, service.Options{Keys: keys, Config: pipelines.Config{Resources: pipelines.Resources{HostMemory: pipelines.Size(proof + points*3/2)}}})
	proveBellman(r.caller, keys, input)
	assert.True(t, r.prove("twin", client.Bytes(input)).Proofs[0].Verified)
	eventually(t, "the first to be gone", func() bool { return len(r.key("bits").Loaded) == 0 && len(r.key("twin").Loaded) == 1 })
}

func TestReload(t *testing.T) {
	g, keys := newGate(), keyDir(t)
	setup := addGnark(t, keys)
	spans := tracetest.NewSpanRecorder()
	r := start(t, service.Options{Keys: keys, Config: g.config(), Preload: []string{"*"}, TracerProvider: sdk.NewTracerProvider(sdk.WithSpanProcessor(spans))})
	old := r.submit(to(product), doubling(1))
	g.awaitHolding(t, 1)

	for text, config := range map[string]pipelines.Config{
		"type mismatch":   {Device: "cpu", Stages: map[string]pipelines.Stage{"h-msm": {After: []string{"split-msm"}}}},
		"needs a restart": {Device: "cpu", Resources: pipelines.Resources{GPUSlots: 7}},
	} {
		err := r.service.Reload(config)
		assert.ErrorContains(t, err, text)
		assert.ErrorAs(t, err, new(*pipelines.ConfigError))
	}
	second := r.submit(to(product), doubling(2))
	g.awaitHolding(t, 2)
	must(r.API().Cancel(t.Context(), &api.JobRequest{Id: second}))(t)

	require.NoError(t, r.service.Reload(pipelines.Config{Device: "cpu", Pipeline: "low-memory"}))
	assertDoubles(t, r.prove(product, doubling(3)), 3)
	proveGnark(r.caller, setup, "")
	openings := slices.DeleteFunc(spans.Ended(), func(s sdk.ReadOnlySpan) bool { return s.Name() != "open key" })
	assert.Len(t, openings, 2, "each key is loaded once")
	eventually(t, "the new graph to show", func() bool { return r.status().Workers[0].Generation == 2 })
	assert.Equal(t, "synthesize", r.status().Workers[0].Stages[0].Name)

	assert.EqualValues(t, 1, g.holding.Load(), "the old graph is still draining")
	g.open()
	assertDoubles(t, r.await(old), 1)
}

func TestShutdown(t *testing.T) {
	g := newGate()
	r := start(t, service.Options{Config: g.config(), Slots: 1})
	ready := func() int {
		status, _ := fetch(t, r.service.URL()+"/readyz", "")
		return status
	}
	assert.Equal(t, 200, ready())
	running := r.submit(to(product), doubling(1))
	g.awaitHolding(t, 1)
	queued := []string{r.submit(to(product), doubling(2)), r.submit(to(product), doubling(3))}
	outcomes := make(chan error, 3)
	for _, id := range []string{running, queued[0]} {
		go func() {
			_, err := r.Await(t.Context(), id)
			outcomes <- err
		}()
	}
	go func() { outcomes <- r.service.Shutdown(t.Context()) }()

	eventually(t, "it to be no longer ready", func() bool { return ready() == 503 })
	_, err := r.Submit(t.Context(), to(product), doubling(4))
	assertCode(t, err, connect.CodeUnavailable, "stopping")
	eventually(t, "the worker to drain", func() bool { return r.status().Workers[0].Draining })
	g.verdicts <- nil
	assertCode(t, errors.Join(<-outcomes, <-outcomes, <-outcomes), connect.CodeUnavailable, "stopping")

	// Giving a partition back is no try, however often it happens.
	options := r.options
	options.MaxJobs = 1 // which drops none of those that there are
	for range 5 {
		r = start(t, options)
		g.awaitHolding(t, 1)
		now, cancel := context.WithCancel(t.Context())
		cancel()
		require.NoError(t, r.service.Shutdown(now))
	}
	g.open()
	r = start(t, options)
	for i, id := range append([]string{running}, queued...) {
		assertDoubles(t, r.await(id), i+1)
	}
	assert.EqualValues(t, 3, g.passed.Load())
}

func TestMetrics(t *testing.T) {
	g := newGate()
	r := start(t, service.Options{Config: g.config(), Slots: 1})
	metrics := func() string {
		_, text := fetch(t, r.service.URL()+"/metrics", "")
		return text
	}
	id := r.submit(to(product), doubling(1), doubling(2))
	g.awaitHolding(t, 1)
	_, err := r.Submit(t.Context(), to("absent"), doubling(1))
	require.Error(t, err)
	assert.Subset(t, strings.Split(metrics(), "\n"), []string{
		`provegraph_jobs_submitted_total{key="product"} 1`, "provegraph_queue_jobs 1", "provegraph_queue_partitions 2", "provegraph_workers 1",
		`provegraph_pool_size{pool="gpu"} 2`, `provegraph_pool_used{pool="gpu"} 0`, `provegraph_stage_waiting{stage="ntt"} 0`,
		`provegraph_requests_refused_total{code="not_found"} 1`,
	})
	g.open()
	r.await(id)
	eventually(t, "the job to be counted and logged", func() bool { return strings.Contains(r.log.String(), "msg=succeeded job="+id) })
	assert.Subset(t, strings.Split(metrics(), "\n"), []string{
		`provegraph_jobs_ended_total{key="product",state="succeeded"} 1`, `provegraph_job_duration_seconds_count{key="product"} 1`,
		`provegraph_stage_duration_seconds_count{stage="h-msm"} 2`, "provegraph_queue_jobs 0",
	})
}

func TestBadOptions(t *testing.T) {
	taken := start(t, service.Options{})
	damaged := t.TempDir()
	write(t, damaged, "damaged.zkey", []byte("zkey"))
	for text, o := range map[string]service.Options{
		"either a data directory or a NATS URL": {Data: t.TempDir(), NATS: service.NATS{URL: "nats://127.0.0.1:1"}},
		"need a NATS URL":                       {NoWorker: true},
		"a worker on its own needs a NATS URL":  {NoFrontEnd: true},
		"absent.pem: no such file":              {NATS: service.NATS{URL: "nats://127.0.0.1:1", CA: "absent.pem"}},
		"absent: no such file":                  {Keys: filepath.Join(t.TempDir(), "absent")},
		"another process is serving":            {Data: taken.options.Data},
		"address already in use":                {Listen: strings.TrimPrefix(taken.service.URL(), "http://")},
		"fewer than 16 characters":              {Token: "secret"},
		"both a certificate and its key":        {TLS: service.TLS{ClientCA: "ca.pem"}},
		"at least a second":                     {DeadAfter: time.Millisecond},
		"preloading: there is no such key":      {Preload: []string{"absent"}},
		"preloading: damaged.zkey":              {Keys: damaged, Preload: []string{"*"}},
		"<output> among the arguments":          {Calculators: map[string][]string{product: {"true"}}},
		`"absent": there is no such key`:        {Calculators: map[string][]string{"absent": {"true", "<output>"}}},
	} {
		t.Run(text, func(t *testing.T) {
			o = defaults(t, o)
			o.Logger = slog.New(slog.DiscardHandler)
			_, err := service.Start(t.Context(), o)
			assert.ErrorIs(t, err, service.ErrBadOptions)
			assert.ErrorContains(t, err, text)
		})
	}
}
