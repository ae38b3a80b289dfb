//go:build linux

package service_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/provegraph/provegraph/cli"
	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

// curio calls cuzk's API over gRPC, with requests for one circuit.
type curio struct {
	cuzkv1.ProvingEngineClient
	t       testing.TB
	circuit sector.Circuit
	params  string
}

func newCurio(t *testing.T, kind sector.Kind, size string) curio {
	c := curio{t: t, circuit: must(sector.Parse(kind.String(), size))(t), params: t.TempDir()}
	c.makeKey(size)
	return c
}

func (c curio) makeKey(size string) {
	require.Zero(c.t, cli.Run(c.t.Context(), []string{"filecoin", "setup", "--kind", c.circuit.Kind.String(), "--sector", size, "--params", c.params}, io.Discard, io.Discard))
}

func (c curio) of(t *testing.T, r *rig) curio { return c.at(t, r.service.CuzkAddress()) }

func (c curio) at(t testing.TB, address string) curio {
	network := "tcp"
	if path, ok := strings.CutPrefix(address, "unix://"); ok {
		network, address = "unix", path
	}
	transport := &http.Transport{Protocols: new(http.Protocols), DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(transport.CloseIdleConnections)
	c.t, c.ProvingEngineClient = t, cuzkv1.NewProvingEngineClient(asCuzk{transport}, "http://localhost", connect.WithGRPC())
	return c
}

// asCuzk calls the methods under the name of cuzk's own package.
type asCuzk struct{ *http.Transport }

func (c asCuzk) Do(r *http.Request) (*http.Response, error) {
	r.URL.Path = "/cuzk.v1.ProvingEngine/" + filepath.Base(r.URL.Path)
	return c.RoundTrip(r)
}

func (c curio) request(id string, seed uint64) *cuzkv1.SubmitProofRequest {
	m := new(cuzkv1.SubmitProofRequest)
	require.NoError(c.t, proto.Unmarshal(must(filecoin.Example(c.circuit, seed).Encode())(c.t), m))
	m.RequestId = id
	return m
}

func (c curio) prove(m *cuzkv1.SubmitProofRequest) *cuzkv1.AwaitProofResponse {
	return must(c.Prove(c.t.Context(), &cuzkv1.ProveRequest{Submit: m}))(c.t).Result
}

func (c curio) assertProves(result *cuzkv1.AwaitProofResponse, seed uint64) {
	c.t.Helper()
	require.Equal(c.t, cuzkv1.AwaitProofResponse_COMPLETED, result.GetStatus(), result.GetErrorMessage())
	vk, _, err := filecoin.ReadVerifyingKey(c.circuit, c.params)
	require.NoError(c.t, err)
	assert.NoError(c.t, filecoin.Example(c.circuit, seed).Verify(c.t.Context(), vk, result.Proof))
}

func TestCuzk(t *testing.T) {
	window := newCurio(t, sector.Window, "2KiB")
	const id = "wdpost-1000-0-[1 2 3 4 5 6 7 8]"

	t.Run("proves, and joins a retry to its job", func(t *testing.T) {
		r := start(t, service.Options{Params: window.params, Cuzk: service.Cuzk{Listen: "127.0.0.1:0"}})
		c := window.of(t, r)
		first := c.prove(c.request(id, 1))
		c.assertProves(first, 1)
		assert.Equal(t, id, first.JobId)
		assert.Positive(t, first.GpuComputeMs)
		assert.Equal(t, first.Proof, c.prove(c.request(id, 1)).Proof)
		other := c.prove(c.request(id, 2))
		c.assertProves(other, 2)
		for seed, result := range []*cuzkv1.AwaitProofResponse{first, other} {
			assert.Equal(t, result.JobId, must(c.SubmitProof(t.Context(), c.request(id, uint64(1+seed))))(t).JobId)
			assert.Equal(t, result.Proof, must(c.AwaitProof(t.Context(), &cuzkv1.AwaitProofRequest{JobId: result.JobId}))(t).Proof)
		}
		assert.Len(t, r.list(true, 0), 2)
		assert.Contains(t, r.log.String(), "DEVELOPMENT KEY")
		assert.True(t, r.key(window.circuit.String()).Development)

		wrong := c.request("wrong", 1)
		wrong.Randomness[0]++
		for range 10 {
			failed := c.prove(wrong)
			assert.Equal(t, cuzkv1.AwaitProofResponse_FAILED, failed.Status)
			assert.Regexp(t, `^partition 0, sector 100: the path of challenge`, failed.ErrorMessage)
		}
		assert.Len(t, r.list(true, 0), 12, "a request that has failed runs again")
		eventually(t, "the counts", func() bool {
			status := must(c.GetStatus(t.Context(), new(cuzkv1.GetStatusRequest)))(t)
			return status.TotalProofsCompleted == 2 && status.TotalProofsFailed == 10
		})
		assert.Contains(t, must(c.GetMetrics(t.Context(), new(cuzkv1.GetMetricsRequest)))(t).PrometheusText, `provegraph_jobs_submitted_total{key="window-2KiB"} 12`)

		// The service's own API takes the same request as JSON.
		job := r.prove("window-2KiB", client.Bytes(must(filecoin.Example(c.circuit, 3).MarshalJSON())(t)))
		c.assertProves(&cuzkv1.AwaitProofResponse{Status: cuzkv1.AwaitProofResponse_COMPLETED, Proof: job.Proofs[0].Proof}, 3)
	})

	t.Run("awaits, cancels and outlives a restart", func(t *testing.T) {
		g := newGate()
		r := start(t, service.Options{Params: window.params, Config: g.config(), Cuzk: service.Cuzk{Listen: "unix://" + filepath.Join(t.TempDir(), "s")}})
		c, ctx := window.of(t, r), t.Context()
		urgent := c.request(id, 1)
		urgent.Priority = cuzkv1.Priority_CRITICAL
		for range 2 {
			assert.Equal(t, id, must(c.SubmitProof(ctx, urgent))(t).JobId)
		}
		g.awaitHolding(t, 1)
		require.Len(t, r.list(false, 0), 1)
		assert.Equal(t, api.Priority_PRIORITY_URGENT, r.job(r.list(false, 0)[0]).Priority)
		assert.Equal(t, cuzkv1.AwaitProofResponse_TIMEOUT, must(c.AwaitProof(ctx, &cuzkv1.AwaitProofRequest{JobId: id, TimeoutMs: 20}))(t).Status)
		eventually(t, "a running job", func() bool {
			status := must(c.GetStatus(ctx, new(cuzkv1.GetStatusRequest)))(t)
			return proto.Equal(status.Queues[0], &cuzkv1.QueueStatus{ProofKind: "window-post", InProgress: 1}) &&
				len(status.LoadedSrs) == 1 && status.LoadedSrs[0].CircuitId == "wpost-2k" && status.Gpus[0].CurrentProofKind == "window-post"
		})
		assert.True(t, must(c.CancelProof(ctx, &cuzkv1.CancelProofRequest{JobId: id}))(t).WasRunning)
		assert.Equal(t, cuzkv1.AwaitProofResponse_CANCELLED, must(c.AwaitProof(ctx, &cuzkv1.AwaitProofRequest{JobId: id}))(t).Status)
		assert.False(t, must(c.CancelProof(ctx, &cuzkv1.CancelProofRequest{JobId: "unknown"}))(t).WasRunning)
		_, err := c.AwaitProof(ctx, &cuzkv1.AwaitProofRequest{JobId: "unknown"})
		assertCode(t, err, connect.CodeNotFound, "no such job")

		name := must(c.SubmitProof(ctx, c.request("", 4)))(t).JobId
		now, cancel := context.WithCancel(ctx)
		cancel()
		require.NoError(t, r.service.Shutdown(now))
		r.options.Config = pipelines.Config{}
		c = window.of(t, start(t, r.options))
		c.assertProves(must(c.AwaitProof(ctx, &cuzkv1.AwaitProofRequest{JobId: name}))(t), 4)
	})

	t.Run("gives each of the callers with one request id its own proof", func(t *testing.T) {
		c := window.of(t, start(t, service.Options{Params: window.params, Cuzk: service.Cuzk{Listen: "127.0.0.1:0"}}))
		var names [3]string
		var callers sync.WaitGroup
		for seed := range names {
			request := c.request(id, uint64(seed))
			callers.Go(func() {
				response, err := c.SubmitProof(t.Context(), request)
				assert.NoError(t, err)
				names[seed] = response.GetJobId()
			})
		}
		callers.Wait()
		for seed, name := range names {
			c.assertProves(must(c.AwaitProof(t.Context(), &cuzkv1.AwaitProofRequest{JobId: name}))(t), uint64(seed))
		}
	})

	t.Run("proves a WinningPoSt's priority during a drain, behind a crowd of retries", func(t *testing.T) {
		g := newGate()
		r := start(t, service.Options{Params: window.params, Config: g.config(), Cuzk: service.Cuzk{Listen: "127.0.0.1:0"}})
		c, retries, proofs := window.of(t, r), 300, make(chan []byte) // more than may upload at once
		request := c.request(id, 1)
		prove := func(m *cuzkv1.SubmitProofRequest) {
			response, err := c.Prove(t.Context(), &cuzkv1.ProveRequest{Submit: m})
			assert.NoError(t, err)
			proofs <- response.GetResult().GetProof()
		}
		for range retries {
			go prove(request)
			must(c.SubmitProof(t.Context(), request))(t)
		}
		g.awaitHolding(t, 1)
		stopped := r.drain()
		_, err := c.SubmitProof(t.Context(), c.request("later", 2))
		assertCode(t, err, connect.CodeUnavailable, "stopping")
		urgent := c.request("urgent", 3)
		urgent.Priority = cuzkv1.Priority_CRITICAL
		go prove(urgent)
		g.awaitHolding(t, 2)
		g.open()
		counts := map[string]int{}
		for range retries + 1 {
			counts[string(<-proofs)]++
		}
		require.Len(t, counts, 2)
		for proof, count := range counts {
			c.assertProves(&cuzkv1.AwaitProofResponse{Status: cuzkv1.AwaitProofResponse_COMPLETED, Proof: []byte(proof)}, map[int]uint64{retries: 1, 1: 3}[count])
		}
		assert.NoError(t, <-stopped)
	})

	t.Run("loads and frees keys, and refuses what it cannot prove", func(t *testing.T) {
		t.Setenv("FIL_PROOFS_PARAMETER_CACHE", window.params)
		c, ctx := window.of(t, start(t, service.Options{Cuzk: service.Cuzk{Listen: "127.0.0.1:0"}})), t.Context()
		assert.False(t, must(c.PreloadSRS(ctx, &cuzkv1.PreloadSrsRequest{CircuitId: "wpost-2k"}))(t).AlreadyLoaded)
		eventually(t, "a loaded key", func() bool {
			return must(c.PreloadSRS(ctx, &cuzkv1.PreloadSrsRequest{CircuitId: "wpost-2k"}))(t).AlreadyLoaded
		})
		evicted := must(c.EvictSRS(ctx, &cuzkv1.EvictSrsRequest{CircuitId: "wpost-2k"}))(t)
		assert.True(t, evicted.WasLoaded && evicted.FreedBytes > 0)
		_, err := c.PreloadSRS(ctx, &cuzkv1.PreloadSrsRequest{CircuitId: "porep-32g"})
		assertCode(t, err, connect.CodeNotFound, "needs the file v28-stacked-proof-of-replication-merkletree-poseidon_hasher-8-8-0-sha256_hasher-82a357d2")
		_, err = c.EvictSRS(ctx, &cuzkv1.EvictSrsRequest{CircuitId: "porep"})
		assertCode(t, err, connect.CodeInvalidArgument, "is not a circuit's id")
		_, err = c.Prove(ctx, new(cuzkv1.ProveRequest))
		assertCode(t, err, connect.CodeInvalidArgument, "lacks its field submit")
		// This is also larger than a message of the service's own API may be.
		_, err = c.SubmitProof(ctx, &cuzkv1.SubmitProofRequest{ProofKind: cuzkv1.ProofKind_POREP_SEAL_COMMIT, RegisteredProof: 18, VanillaProof: make([]byte, 20<<20)})
		assertCode(t, err, connect.CodeInvalidArgument, "non-interactive PoRep")
	})
}

func TestCuzkSettingsThatAreRefused(t *testing.T) {
	some := []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
	for cause, cuzk := range map[string]service.Cuzk{
		"needs a list of allowed clients": {Listen: ":0"},
		"takes no list of clients":        {Listen: "unix:socket", Allow: some},
		"no address for cuzk's API":       {Allow: some},
	} {
		_, err := service.Start(t.Context(), defaults(t, service.Options{Params: t.TempDir(), Cuzk: cuzk}))
		assert.ErrorIs(t, err, service.ErrBadOptions)
		assert.ErrorContains(t, err, cause)
	}
}

func TestAWinningPoStsKeyIsLoadedFromTheStart(t *testing.T) {
	winning := newCurio(t, sector.Winning, "2KiB")
	write(t, winning.params, must(sector.Parse(sector.Winning.String(), "8MiB"))(t).KeyName()+".params", []byte("an interrupted download"))
	r := start(t, service.Options{Params: winning.params, Cuzk: service.Cuzk{Listen: "127.0.0.1:0"}})
	assert.NotEmpty(t, r.key("winning-2KiB").Loaded)
	assert.Regexp(t, "cannot load a WinningPoSt's key.*winning-8MiB", r.log.String())
	c := winning.of(t, r)
	c.assertProves(c.prove(c.request("winpost-1000-00", 1)), 1)
	assert.Equal(t, api.Priority_PRIORITY_URGENT, r.job(r.list(true, 0)[0]).Priority)
}

// The smallest circuit with several partitions has ten million constraints.
func TestCuzkSpreadsPartitionsOverWorkers(t *testing.T) {
	if !cudatest.OnCard() {
		t.Skip("this test needs a card")
	}
	snap, nats := newCurio(t, sector.Snap, "8MiB"), startNATS(t, "")
	r := start(t, service.Options{NATS: nats, NoWorker: true, Cuzk: service.Cuzk{Listen: "127.0.0.1:0"}})
	for range 2 {
		config := pipelines.Config{Device: "cuda:0", Resources: pipelines.Resources{VRAM: 10 * pipelines.GiB}}
		start(t, service.Options{NATS: nats, NoFrontEnd: true, Params: snap.params, Preload: []string{"snap-8MiB"}, Slots: 1, Config: config})
	}
	r.awaitWorkers(2)
	c := snap.of(t, r)
	c.assertProves(c.prove(c.request("snap-1000-1", 1)), 1)
	workers := map[string]bool{}
	for _, proof := range r.job(r.list(true, 0)[0]).Proofs {
		workers[proof.Worker] = true
	}
	assert.Len(t, workers, 2)
}
