//go:build linux

package service_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

func under(idempotencyKey string) *api.SubmitRequest {
	return &api.SubmitRequest{Key: product, IdempotencyKey: idempotencyKey}
}

func TestAnIdempotencyKeyStandsForOneRequest(t *testing.T) {
	g := newGate()
	r := start(t, service.Options{Config: g.config(), MaxJobs: 2})
	id, json := r.submit(under("witness"), doubling(1)), r.submit(under("json"), someJSON)
	for _, end := range []func(){g.open, func() {}} { // while the queue is full, and after the jobs have ended
		whole := under("witness")
		whole.Inputs = []*api.Input{{Content: &api.Input_Data{Data: wtns(2, 2, 4)}}}
		_, err := r.API().Submit(t.Context(), whole)
		assertCode(t, err, connect.CodeAlreadyExists, "with other inputs")
		_, err = r.API().Prove(t.Context(), whole)
		assertCode(t, err, connect.CodeAlreadyExists, "with other inputs")
		stream := must(r.API().ProveStream(t.Context()))(t)
		require.NoError(t, stream.Send(&api.Upload{Request: under("witness"), Data: wtns(2, 2, 4), Last: true}))
		_, err = stream.CloseAndReceive()
		assertCode(t, err, connect.CodeAlreadyExists, "with other inputs")
		_, err = r.Submit(t.Context(), under("witness"), doubling(1), doubling(1))
		assertCode(t, err, connect.CodeAlreadyExists, "with other inputs")
		_, err = r.Submit(t.Context(), &api.SubmitRequest{Key: product, IdempotencyKey: "witness", HashToField: "sha256"}, doubling(1))
		assertCode(t, err, connect.CodeAlreadyExists, "another hash_to_field")

		whole.Inputs[0].Content = &api.Input_Data{Data: wtns(2, 1, 2)}
		again := must(r.API().Submit(t.Context(), whole))(t)
		assert.Equal(t, id, again.Job.Id)
		assert.True(t, again.Joined)
		assert.Equal(t, json, r.submit(under("json"), someJSON))
		end()
		assertDoubles(t, r.await(id), 1)
		assertDoubles(t, r.await(json), 3)
	}

	write(t, r.options.Keys, product+".wasm", read(t, fixture.Chain.Path("circuit.wasm")))
	_, err := r.Submit(t.Context(), under("json"), someJSON)
	assertCode(t, err, connect.CodeAlreadyExists, "a calculator that has been replaced")
	write(t, r.options.Keys, product+".zkey", distinctKey(t, 1))
	_, err = r.Submit(t.Context(), under("witness"), doubling(1))
	assertCode(t, err, connect.CodeAlreadyExists, "a key that has been replaced")
	assert.EqualValues(t, 2, g.passed.Load())
	r.awaitNoInputs()
}

func TestOnlyAFirstTrySkipsTheSearchForAnEndedJob(t *testing.T) {
	r := start(t, service.Options{NATS: startNATS(t, "")})
	proxy := &httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) { p.SetURL(must(url.Parse(r.service.URL()))(t)) }}
	var first atomic.Pointer[api.Job]
	proxy.ModifyResponse = func(response *http.Response) error { // loses the first answer, once its job has ended
		if first.Load() == nil {
			eventually(t, "the job to end", func() bool { return r.status().Results == 1 && r.status().Unfinished == 0 })
			first.Store(r.job(r.list(true, 0)[0]))
			response.StatusCode = http.StatusServiceUnavailable
		}
		return nil
	}
	lossy := httptest.NewServer(proxy)
	defer lossy.Close()
	job := must(dial(t, lossy.URL, client.Options{Retry: time.Minute}).Submit(t.Context(), to(product), doubling(1)))(t)
	assert.Equal(t, api.State_STATE_SUCCEEDED, job.State)
	assert.Equal(t, first.Load().Id, job.Id)

	replayed := under("random")
	replayed.FirstTry = true
	assert.Equal(t, r.await(r.submit(replayed, doubling(2))).Proofs[0].ProofJson, r.await(r.submit(replayed, doubling(2))).Proofs[0].ProofJson)
	eventually(t, "the queue to empty", func() bool { return r.status().Unfinished == 0 })
	assert.EqualValues(t, 2, r.status().Results)
}

func TestOfRacingRequestsUnderOneKeyOnlyEqualOnesSucceed(t *testing.T) {
	queue := startNATS(t, "")
	fronts := []*rig{start(t, service.Options{NATS: queue}), start(t, service.Options{NATS: queue}), start(t, service.Options{})}
	for round := range 12 {
		racers := fronts[:2]
		if round%2 == 1 {
			racers = fronts[2:]
		}
		var ids [8]string
		var submitters sync.WaitGroup
		for i := range ids {
			submitters.Go(func() {
				if job, err := racers[i%len(racers)].Submit(t.Context(), under(fmt.Sprint(round)), doubling(i/2)); err == nil {
					ids[i] = job.Id
				} else {
					assertCode(t, err, connect.CodeAlreadyExists, "with other inputs")
				}
			})
		}
		submitters.Wait()
		accepted := 0
		for i, id := range ids {
			if id != "" {
				accepted++
				assertDoubles(t, racers[0].await(id), i/2)
			}
		}
		assert.Equal(t, 2, accepted)
	}
}

func TestAJobThatWasGivenUpLeavesItsKeyToARetry(t *testing.T) {
	g := newGate()
	r := start(t, service.Options{Config: g.config()})
	cancel := func(id string) { must(r.API().Cancel(t.Context(), &api.JobRequest{Id: id}))(t) }
	first := r.submit(under("k"), doubling(1))
	cancel(first)

	var err error
	eventually(t, "a job to be accepted in time", func() bool {
		hurried := under("k")
		hurried.Deadline = timestamppb.New(time.Now().Add(200 * time.Millisecond))
		_, err = r.Prove(t.Context(), hurried, doubling(1))
		return connect.CodeOf(err) != connect.CodeInvalidArgument
	})
	assertFailed(t, err, api.Reason_REASON_DEADLINE, "deadline")

	last := r.submit(under("k"), doubling(1))
	assert.Equal(t, last, r.submit(under("k"), doubling(1)))
	_, err = r.Submit(t.Context(), under("k"), doubling(2))
	assertCode(t, err, connect.CodeAlreadyExists, "with other inputs")
	g.open()
	assertDoubles(t, r.await(last), 1)
	assert.Equal(t, api.State_STATE_CANCELLED, r.job(first).State)
}
