//go:build linux

package service_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

// product is the name of the multiplier's key, which has its calculator.
const product = "product"

// eventually has a limit only so that a failure ends.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		require.Less(t, time.Since(start), 90*time.Second, "waiting for %s", what)
	}
}

func read(t testing.TB, paths ...string) (all []byte) {
	t.Helper()
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		all = append(all, data...)
	}
	return all
}

func write(t testing.TB, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path+".new", data, 0o700))
	require.NoError(t, os.Rename(path+".new", path))
	return path
}

func keyDir(t testing.TB) string {
	dir := t.TempDir()
	write(t, dir, product+".zkey", read(t, fixture.Multiplier.Key()))
	write(t, dir, product+".wasm", read(t, fixture.Multiplier.Path("circuit.wasm")))
	return dir
}

// wtns is the multiplier's witness that a times b is c.
func wtns(a, b, c uint64) []byte {
	var file bytes.Buffer
	_ = circom.WriteWitness(&file, curve.BN254, []curve.Scalar{{1}, {c}, {a}, {b}})
	return file.Bytes()
}

// doubling is the input whose public signal is 2n.
func doubling(n int) client.Input { return client.Bytes(wtns(2, uint64(n), 2*uint64(n))) }

// large is [doubling] in too many bytes for a job's record, so it is stored apart.
func large(n int) client.Input { return client.Bytes(padded(wtns(2, uint64(n), 2*uint64(n)), 64<<10)) }

// padded puts a section that readers skip before a .wtns's own.
func padded(file []byte, size int) []byte {
	head := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(bytes.Clone(file[:12]), 99), uint64(size))
	head[8]++
	return append(append(head, make([]byte, size)...), file[12:]...)
}

// assertDoubles checks that a job has a valid proof of each doubling, in order.
func assertDoubles(t *testing.T, job *api.Job, ns ...int) {
	t.Helper()
	require.Equal(t, api.State_STATE_SUCCEEDED, job.State, job.Message)
	require.Len(t, job.Proofs, len(ns))
	for i, p := range job.Proofs {
		public := fmt.Sprintf(`["%d"]`, 2*ns[i])
		assert.True(t, p.Verified)
		assert.JSONEq(t, public, p.PublicJson)
		assert.NoError(t, circom.VerifyJSON(read(t, fixture.Multiplier.VerifyingKey()), []byte(public), []byte(p.ProofJson)))
	}
}

func assertCode(t *testing.T, err error, code connect.Code, text string) {
	t.Helper()
	if assert.ErrorContains(t, err, text) {
		assert.Equal(t, code, connect.CodeOf(err), err)
	}
}

func assertFailed(t *testing.T, err error, reason api.Reason, text string) {
	t.Helper()
	var failure *client.JobError
	if assert.ErrorAs(t, err, &failure) {
		assert.Equal(t, reason, failure.Job.Reason, err)
		assert.Contains(t, failure.Job.Message, text)
		assert.Empty(t, failure.Job.Proofs)
	}
}

// logBuffer is written by a service while a test reads it.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// caller is a client that fails its test on an error.
type caller struct {
	*client.Client
	t *testing.T
}

func dial(t *testing.T, url string, o client.Options) caller {
	c, err := client.New(url, o)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return caller{c, t}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func to(key string) *api.SubmitRequest { return &api.SubmitRequest{Key: key} }

func (c caller) submit(request *api.SubmitRequest, inputs ...client.Input) string {
	c.t.Helper()
	return must(c.Submit(c.t.Context(), request, inputs...))(c.t).Id
}

func (c caller) await(id string) *api.Job {
	c.t.Helper()
	return must(c.Await(c.t.Context(), id))(c.t)
}

func (c caller) prove(key string, inputs ...client.Input) *api.Job {
	c.t.Helper()
	return c.await(c.submit(to(key), inputs...))
}

func (c caller) job(id string) *api.Job {
	c.t.Helper()
	return must(c.API().GetJob(c.t.Context(), &api.JobRequest{Id: id}))(c.t).Job
}

func (c caller) status() *api.StatusResponse {
	c.t.Helper()
	return must(c.API().Status(c.t.Context(), new(api.StatusRequest)))(c.t)
}

// list reads every page.
func (c caller) list(ended bool, pageSize uint32) (ids []string) {
	c.t.Helper()
	for request := (&api.ListJobsRequest{Ended: ended, PageSize: pageSize}); ; {
		page := must(c.API().ListJobs(c.t.Context(), request))(c.t)
		for _, job := range page.Jobs {
			ids = append(ids, job.Id)
		}
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			return ids
		}
	}
}

// rig is a service in the test's process, with a client.
type rig struct {
	caller
	service *service.Service
	options service.Options
	log     *logBuffer
}

// defaults gives a service on the CPU with the product key and a queue of its own.
func defaults(t *testing.T, o service.Options) service.Options {
	if o.Keys == "" && !o.NoWorker {
		o.Keys = keyDir(t)
	}
	if o.Data == "" && o.NATS.URL == "" {
		o.Data = t.TempDir()
	}
	o.Listen, o.Config.Device = cmp.Or(o.Listen, "127.0.0.1:0"), cmp.Or(o.Config.Device, "cpu")
	o.Rate, o.MinFree = cmp.Or(o.Rate, 1e6), cmp.Or(o.MinFree, pipelines.MiB)
	return o
}

func start(t *testing.T, o service.Options) *rig {
	t.Helper()
	r := &rig{options: defaults(t, o), log: new(logBuffer)}
	r.options.Logger = slog.New(slog.NewTextHandler(r.log, nil))
	r.service = must(service.Start(t.Context(), r.options))(t)
	t.Cleanup(func() {
		assert.NoError(t, r.service.Shutdown(t.Context())) // which has ended by now
		if t.Failed() {
			t.Log(r.log)
		}
	})
	r.caller = dial(t, r.service.URL(), client.Options{Token: o.Token})
	return r
}

// in returns the rig for a subtest.
func (r *rig) in(t *testing.T) *rig {
	sub := *r
	sub.t = t
	return &sub
}

// stored returns the contents of the data directory's files that match a pattern.
func (r *rig) stored(pattern string) map[string][]byte {
	files := map[string][]byte{}
	_ = filepath.WalkDir(r.options.Data, func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(r.options.Data, path)
		if match, _ := filepath.Match(pattern, name); err == nil && !entry.IsDir() && (match || pattern == "") {
			files[name], _ = os.ReadFile(path) // it may have gone meanwhile
		}
		return nil
	})
	return files
}

func (r *rig) awaitNoInputs() {
	r.t.Helper()
	eventually(r.t, "the inputs to go", func() bool { return len(r.stored("inputs/*")) == 0 })
}

// fetch gets a URL, or with a body posts JSON to it. Headers are names and values.
func fetch(t testing.TB, url, body string, headers ...string) (status int, answer string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request := must(http.NewRequestWithContext(context.Background(), method, url, strings.NewReader(body)))(t)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	response := must(http.DefaultClient.Do(request))(t)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(t))
}

// skipIfShort is for the tests that mostly wait, so that they do not run again for another version of gnark.
func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for many seconds")
	}
}
