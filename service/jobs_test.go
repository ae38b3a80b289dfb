//go:build linux

package service_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

func TestProtocols(t *testing.T) {
	r := start(t, service.Options{})
	t.Run("JSON, as curl sends it", func(t *testing.T) {
		status, body := fetch(t, r.service.URL()+api.ProverServiceProveProcedure, `{"key": "product", "inputs": [{"json": "{\"a\": 2, \"b\": 8}"}]}`)
		require.Equal(t, 200, status, body)
		var response api.JobResponse
		require.NoError(t, protojson.Unmarshal([]byte(body), &response))
		assertDoubles(t, response.Job, 8)
	})
	t.Run("gRPC, a byte at a time", func(t *testing.T) {
		conn := must(grpc.NewClient(strings.TrimPrefix(r.service.URL(), "http://"), grpc.WithTransportCredentials(insecure.NewCredentials())))(t)
		defer func() { _ = conn.Close() }()
		stream := must(conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, api.ProverServiceProveStreamProcedure))(t)
		require.NoError(t, stream.SendMsg(&api.Upload{Request: to(product)}))
		for partition, file := range [][]byte{wtns(2, 6, 12), padded(wtns(2, 7, 14), 1500)} {
			for b := range slices.Chunk(file, 1) {
				require.NoError(t, stream.SendMsg(&api.Upload{Partition: uint32(partition), Data: b}))
			}
		}
		require.NoError(t, errors.Join(stream.SendMsg(&api.Upload{Partition: 1, Last: true}), stream.CloseSend()))
		var response api.JobResponse
		require.NoError(t, stream.RecvMsg(&response))
		assertDoubles(t, response.Job, 6, 7)
	})
	t.Run("an input larger than a message", func(t *testing.T) {
		assertDoubles(t, r.in(t).prove(product, client.Bytes(padded(wtns(2, 5, 10), 20<<20))), 5)
	})
}

func TestIdempotency(t *testing.T) {
	g, keys := newGate(), keyDir(t)
	write(t, keys, "other.zkey", read(t, fixture.Nested.Key()))
	r := start(t, service.Options{Keys: keys, Config: g.config()})
	request := &api.SubmitRequest{Key: product, IdempotencyKey: "order 17"}

	var ids [8]string
	var submitters sync.WaitGroup
	for i := range ids {
		submitters.Go(func() {
			job, err := r.Submit(t.Context(), request, large(17))
			assert.NoError(t, err)
			ids[i] = job.GetId()
		})
	}
	submitters.Wait()
	assert.Len(t, slices.Compact(ids[:]), 1)
	assert.Len(t, r.stored("inputs/*.0"), 1)
	g.open()
	first := r.await(ids[0])

	again := must(r.Submit(t.Context(), request, large(17)))(t)
	assert.Equal(t, first.Proofs[0].ProofJson, again.Proofs[0].ProofJson)
	assert.EqualValues(t, 1, g.passed.Load())
	_, err := r.Submit(t.Context(), &api.SubmitRequest{Key: "other", IdempotencyKey: "order 17"}, doubling(17))
	assertCode(t, err, connect.CodeAlreadyExists, "another key")

	t.Run("a job that comes and goes during a slower upload", func(t *testing.T) {
		r := r.in(t)
		r.awaitNoInputs()
		slow := must(r.API().SubmitStream(t.Context()))(t)
		require.NoError(t, slow.Send(&api.Upload{Request: &api.SubmitRequest{Key: "other", IdempotencyKey: "order 18"}, Data: padded(wtns(1, 1, 1), 4096)}))
		eventually(t, "the upload to begin", func() bool { return len(r.stored("inputs/*.0")) == 1 })
		r.await(r.submit(&api.SubmitRequest{Key: product, IdempotencyKey: "order 18"}, doubling(18)))
		assert.Zero(t, r.status().Unfinished)
		require.NoError(t, slow.Send(&api.Upload{Last: true}))
		_, err := slow.CloseAndReceive()
		assertCode(t, err, connect.CodeAlreadyExists, "another key")
		assert.Empty(t, r.stored("inputs/*"))
	})
}

func TestPriorities(t *testing.T) {
	g := newGate()
	r := start(t, service.Options{Config: g.config(), Slots: 1})
	at := func(p api.Priority) string {
		return r.submit(&api.SubmitRequest{Key: product, Priority: p}, doubling(1))
	}
	first := at(api.Priority_PRIORITY_LOW)
	g.awaitHolding(t, 1)
	low, normal := at(api.Priority_PRIORITY_LOW), at(api.Priority_PRIORITY_UNSPECIFIED)
	urgent := at(api.Priority_PRIORITY_URGENT)
	g.awaitHolding(t, 2) // it does not wait for the slot
	assert.Equal(t, []string{first, low, normal, urgent}, r.list(false, 3))

	running := func(id string) {
		t.Helper()
		eventually(t, "the job to run", func() bool { return r.job(id).State == api.State_STATE_RUNNING })
	}
	running(urgent)
	g.verdicts <- nil
	g.verdicts <- nil
	running(normal)
	assert.Equal(t, api.State_STATE_QUEUED, r.job(low).State)
	r.await(first)
	r.await(urgent)
	g.verdicts <- nil
	r.await(normal)
	g.open()
	r.await(low)
	assert.Equal(t, []string{low, normal}, r.list(true, 1)[:2])
	assert.Len(t, r.list(true, 3), 4)
}

func TestAWorkerTakesOnlyWhatItHasMemoryFor(t *testing.T) {
	prover := must(pipelines.Open(pipelines.Config{Device: "cpu"}))(t)
	defer func() { _ = prover.Close() }()
	key := must(prover.LoadKey(t.Context(), fixture.Multiplier.Key()))(t)
	one := key.Resident().HostBytes() + device.VectorBytes(key.Groth16().Variables)

	g := newGate()
	config := g.config()
	config.Resources.HostMemory = pipelines.Size(one * 5 / 2)
	r := start(t, service.Options{Config: config, Slots: 4})
	id := r.submit(to(product), doubling(1), doubling(2), doubling(3), doubling(4))
	g.awaitHolding(t, 2)
	assert.Never(t, func() bool { return g.holding.Load() != 2 }, 500*time.Millisecond, 10*time.Millisecond)
	g.open()
	assertDoubles(t, r.await(id), 1, 2, 3, 4)
}

func TestCancelAndDeadline(t *testing.T) {
	g := newGate()
	r := start(t, service.Options{Config: g.config(), Slots: 1})
	cancel := func(id string) *api.Job { return must(r.API().Cancel(t.Context(), &api.JobRequest{Id: id}))(t).Job }
	within := func(d time.Duration) *api.SubmitRequest {
		return &api.SubmitRequest{Key: product, Deadline: timestamppb.New(time.Now().Add(d))}
	}
	running := r.submit(to(product), large(1))
	g.awaitHolding(t, 1)

	queued := r.submit(to(product), doubling(2), doubling(3))
	assert.Equal(t, api.State_STATE_CANCELLED, cancel(queued).State)
	assert.Len(t, r.stored("inputs/*.[01]"), 1)
	var err error
	eventually(t, "a job to be accepted in time", func() bool {
		_, err = r.Prove(t.Context(), within(500*time.Millisecond), doubling(4))
		return connect.CodeOf(err) != connect.CodeInvalidArgument
	})
	assertFailed(t, err, api.Reason_REASON_DEADLINE, "deadline")

	assert.Equal(t, api.State_STATE_CANCELLED, cancel(running).State)
	g.awaitHolding(t, 0)
	_, err = r.Await(t.Context(), running)
	assert.ErrorContains(t, err, "was cancelled")

	request := within(2 * time.Second)
	late := r.submit(request, doubling(5))
	eventually(t, "the job to run", func() bool { return g.holding.Load() == 1 || time.Now().After(request.Deadline.AsTime()) })
	g.awaitHolding(t, 0) // with nobody waiting for it
	assert.Equal(t, api.Reason_REASON_DEADLINE, r.job(late).Reason)

	g.open()
	assertDoubles(t, cancel(r.prove(product, doubling(6)).Id), 6)
	assert.EqualValues(t, 1, g.passed.Load(), "only the last job was proved")
	r.awaitNoInputs()
}

func TestAFaultIsTriedAgain(t *testing.T) {
	t.Parallel()
	g := newGate()
	r := start(t, service.Options{Config: g.config()})
	id := r.submit(to(product), doubling(1))
	g.verdicts <- errors.New("the card fell off the bus")
	g.verdicts <- nil
	assertDoubles(t, r.await(id), 1)

	id = r.submit(to(product), doubling(2))
	for range 4 {
		g.verdicts <- errors.New("the card fell off the bus")
	}
	_, err := r.Await(t.Context(), id)
	assertFailed(t, err, api.Reason_REASON_TOO_MANY_TRIES, "tried 4 times; the last time, stage hindrance, item 0: the card fell off the bus")
}

func TestAFullServiceRefusesForNow(t *testing.T) {
	t.Run("the queue", func(t *testing.T) {
		g := newGate()
		r := start(t, service.Options{Config: g.config(), MaxJobs: 2})
		ids := []string{r.submit(to(product), doubling(0)), r.submit(to(product), doubling(1))}
		_, err := r.Submit(t.Context(), to(product), doubling(2))
		assertCode(t, err, connect.CodeResourceExhausted, "limit of 2 jobs")
		assert.True(t, client.Retryable(err))
		urgent := r.submit(&api.SubmitRequest{Key: product, Priority: api.Priority_PRIORITY_URGENT}, doubling(7))
		defer func() { assertDoubles(t, r.await(urgent), 7) }()

		time.AfterFunc(200*time.Millisecond, g.open)
		ids = append(ids, dial(t, r.service.URL(), client.Options{Retry: time.Minute}).submit(to(product), doubling(2)))
		for i, id := range ids {
			assertDoubles(t, r.await(id), i)
		}
	})
	t.Run("the disk", func(t *testing.T) {
		r := start(t, service.Options{MinFree: 1 << 60})
		_, err := r.Submit(t.Context(), to(product), doubling(1))
		assertCode(t, err, connect.CodeResourceExhausted, "kept in reserve")
		assert.Empty(t, r.stored("inputs/*"))

		out, in, err := os.Pipe()
		require.NoError(t, err)
		defer func() { _ = out.Close() }()
		must(in.Write(wtns(1, 1, 1)))(t)
		pipe, opened := client.File(fmt.Sprint("/dev/fd/", out.Fd())), sync.OnceFunc(func() { _ = in.Close() })
		_, err = dial(t, r.service.URL(), client.Options{Retry: time.Minute}).Submit(t.Context(), to(product), func() (io.ReadCloser, int64, error) {
			defer opened()
			return pipe()
		})
		assertCode(t, err, connect.CodeResourceExhausted, "kept in reserve") // and not only that a pipe allows no retry
	})
}

func TestResultsExpire(t *testing.T) {
	t.Parallel()
	r := start(t, service.Options{KeepResults: 8 * time.Second})
	id := r.prove(product, doubling(1)).Id
	eventually(t, "the result to expire", func() bool { return r.status().Results == 0 })
	_, err := r.Await(t.Context(), id)
	assertCode(t, err, connect.CodeNotFound, "expired")
	assert.Empty(t, r.list(true, 0))
}

func TestBadRequests(t *testing.T) {
	keys := keyDir(t)
	write(t, keys, "plain.zkey", read(t, fixture.Nested.Key()))
	write(t, keys, "lonely.pk", nil)
	r := start(t, service.Options{Keys: keys})
	said := func(size int64, data []byte) client.Input {
		return func() (io.ReadCloser, int64, error) { return io.NopCloser(bytes.NewReader(data)), size, nil }
	}
	one, json := []client.Input{doubling(1)}, client.Bytes([]byte("{}"))
	const invalid = connect.CodeInvalidArgument
	for text, c := range map[string]struct {
		request *api.SubmitRequest
		inputs  []client.Input
		code    connect.Code
	}{
		`no such key: "absent"`:      {to("absent"), one, connect.CodeNotFound},
		"leave the extension out":    {to("plain.zkey"), one, connect.CodeNotFound},
		"lonely.r1cs: no such file":  {to("lonely"), one, connect.CodeFailedPrecondition},
		"no priority 9":              {&api.SubmitRequest{Key: product, Priority: 9}, one, invalid},
		"the deadline has passed":    {&api.SubmitRequest{Key: product, Deadline: timestamppb.Now()}, one, invalid},
		"limit of 256 bytes":         {&api.SubmitRequest{Key: product, IdempotencyKey: strings.Repeat("x", 257)}, one, invalid},
		"hash_to_field is not one":   {&api.SubmitRequest{Key: product, HashToField: "md5"}, one, invalid},
		"at most 256 partitions":     {to(product), slices.Repeat(one, 257), invalid},
		"input 0: it is empty":       {to(product), []client.Input{client.Bytes(nil)}, invalid},
		"it is a proving key":        {to(product), []client.Input{client.File(fixture.Chain.Key())}, invalid},
		"has no calculator":          {to("plain"), []client.Input{json}, invalid},
		"all witnesses or all JSON":  {to(product), []client.Input{doubling(1), json}, invalid},
		"over the limit of 16 GiB":   {to(product), []client.Input{said(16<<30+1, wtns(1, 1, 1))}, invalid},
		"over the limit of 64 MiB":   {to(product), []client.Input{said(0, append([]byte("{"), make([]byte, 65<<20)...))}, invalid},
		"and was said to have 12345": {to(product), []client.Input{said(12345, wtns(1, 1, 1))}, invalid},
	} {
		t.Run(text, func(t *testing.T) {
			_, err := r.Submit(t.Context(), c.request, c.inputs...)
			assertCode(t, err, c.code, text)
			assert.False(t, client.Retryable(err))
		})
	}
	t.Run("an input that breaks off", func(t *testing.T) {
		_, err := r.Submit(t.Context(), to(product), func() (io.ReadCloser, int64, error) {
			return io.NopCloser(io.MultiReader(bytes.NewReader(padded(wtns(1, 1, 1), 1<<20)), iotest.ErrReader(iotest.ErrTimeout))), 0, nil
		})
		assert.ErrorIs(t, err, iotest.ErrTimeout)
	})
	for text, pieces := range map[string][]*api.Upload{
		"marked as the last":              {{Request: to(product), Data: wtns(1, 1, 1)}},
		"the first message must have":     {{Data: wtns(1, 1, 1), Last: true}},
		"partition 2 follows partition 0": {{Request: to(product), Data: wtns(1, 1, 1)}, {Partition: 2, Last: true}},
	} {
		t.Run(text, func(t *testing.T) {
			stream := must(r.API().SubmitStream(t.Context()))(t)
			for _, piece := range pieces {
				require.NoError(t, stream.Send(piece))
			}
			_, err := stream.CloseAndReceive()
			assertCode(t, err, invalid, text)
		})
	}
	t.Run("a message that is too large", func(t *testing.T) {
		_, err := r.API().Submit(t.Context(), &api.SubmitRequest{Key: product, Inputs: []*api.Input{{Content: &api.Input_Data{Data: make([]byte, 17<<20)}}}})
		assertCode(t, err, invalid, "limit of 16 MiB")
	})
	t.Run("a mistake in JSON is named, and not quoted", func(t *testing.T) {
		for text, fields := range map[string]string{
			"field inputs[0].data must be a string in base64": `"inputs": [{"data": "{\"a\": 987654321}"}]`,
			"field priority must be one of PRIORITY_LOW, ":    `"priority": "urgent"`,
			`unknown field \"input\" (did you mean`:           `"input": 987654321`,
			"field inputs must be a list":                     `"inputs": 987654321`,
			"field deadline must be a time":                   `"deadline": "987654321"`,
			"inputs[1] must be an object":                     `"inputs": [{}, 987654321]`,
			"field inputs[0].json must be a JSON object":      `"inputs": [{"json": 987654321}]`,
			"not valid JSON at line 1, column 30":             `"inputs": '987654321'`,
		} {
			status, answer := fetch(t, r.service.URL()+api.ProverServiceSubmitProcedure, `{"key": "product", `+fields+"}")
			assert.Equal(t, 400, status)
			assert.Contains(t, answer, text)
			assert.NotContains(t, answer, "987654321")
		}
	})
	t.Run("an id that is a pattern", func(t *testing.T) {
		for _, id := range []string{"", "*", ">", strings.Repeat("*", 32)} {
			_, err := r.API().Cancel(t.Context(), &api.JobRequest{Id: id})
			assertCode(t, err, invalid, "32 hexadecimal digits")
		}
	})
	r.awaitNoInputs()
	assert.Zero(t, r.status().Unfinished+r.status().Results)
}

func TestACancellationIsNoFaultOfTheWorker(t *testing.T) {
	r := start(t, service.Options{})
	for range 8 {
		id := r.submit(to(product), slices.Repeat([]client.Input{doubling(1)}, 64)...)
		eventually(t, "a partition's proof", func() bool { return r.job(id).Proved > 0 })
		must(r.API().Cancel(t.Context(), &api.JobRequest{Id: id}))(t)
	}
	assertDoubles(t, r.prove(product, doubling(2)), 2)
	assert.NotContains(t, r.log.String(), "goes back to the queue")
}
