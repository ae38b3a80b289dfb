//go:build linux

package service_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

// startNATS runs one server, with more lines for its configuration.
func startNATS(t *testing.T, more string) service.NATS { return startNATSOf(t, "1GB", more) }

func startNATSOf(t *testing.T, store, more string) service.NATS {
	dir := t.TempDir()
	config := fmt.Appendf(nil, "listen: \"127.0.0.1:-1\"\njetstream {store_dir: %q, max_file_store: %s}\n%s", dir, store, more)
	options := must(server.ProcessConfigFile(write(t, dir, "nats.conf", config)))(t)
	options.NoSigs = true
	s := must(server.NewServer(options))(t)
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	require.True(t, s.ReadyForConnections(time.Minute))
	return service.NATS{URL: s.ClientURL()}
}

func connectJetStream(t *testing.T, url string) jetstream.JetStream {
	conn := must(nats.Connect(url))(t)
	t.Cleanup(conn.Close)
	return must(jetstream.New(conn))(t)
}

// awaitOnlyResults waits until the queue holds nothing else.
func awaitOnlyResults(t *testing.T, js jetstream.JetStream) {
	t.Helper()
	for _, name := range []string{"WORK", "TASKS", "PROGRESS", "INPUTS"} {
		eventually(t, name+" to empty", func() bool {
			stream, err := js.Stream(t.Context(), "PROVEGRAPH_"+name)
			return err == nil && stream.CachedInfo().State.Msgs == 0
		})
	}
}

func (c caller) awaitWorkers(n int) {
	c.t.Helper()
	eventually(c.t, "the workers", func() bool {
		status, err := c.API().Status(c.t.Context(), new(api.StatusRequest))
		return err == nil && len(status.Workers) == n
	})
}

func TestASharedQueue(t *testing.T) {
	t.Parallel()
	queue, spans := startNATS(t, ""), tracetest.NewSpanRecorder()
	tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	front := start(t, service.Options{NATS: queue, NoWorker: true, TracerProvider: tracer})
	_, err := front.Submit(t.Context(), to(product), doubling(1))
	assertCode(t, err, connect.CodeUnavailable, "no worker")

	g, first, second := newGate(), keyDir(t), t.TempDir()
	assignment := addBellman(t, first)
	write(t, second, "renamed.zkey", read(t, fixture.Multiplier.Key()))
	write(t, first, "disputed.zkey", read(t, fixture.Nested.Key()))
	write(t, second, "disputed.zkey", read(t, fixture.Linear.Key()))
	for _, keys := range []string{first, second} {
		start(t, service.Options{NATS: queue, NoFrontEnd: true, Keys: keys, Slots: 1, DeadAfter: 5 * time.Second, Config: g.config(), TracerProvider: tracer})
	}
	front.awaitWorkers(2)
	withCalculator := front.key("bits").Workers[0]

	t.Run("partitions spread by digest, and a long one is not taken for dead", func(t *testing.T) {
		r := front.in(t)
		id := r.submit(to(product), doubling(1), doubling(2))
		g.awaitHolding(t, 2)
		g.verdicts <- nil
		time.Sleep(11 * time.Second) // in which the idle worker would take the other over
		assert.EqualValues(t, 1, g.holding.Load())
		g.open()
		job := r.await(id)
		assertDoubles(t, job, 1, 2)
		assert.NotEqual(t, job.Proofs[0].Worker, job.Proofs[1].Worker)
		assert.EqualValues(t, 2, g.passed.Load())
	})
	t.Run("JSON goes only to a worker with a calculator", func(t *testing.T) {
		job := front.in(t).prove(product, slices.Repeat([]client.Input{client.Bytes([]byte(`{"a": 2, "b": 3}`))}, 4)...)
		assertDoubles(t, job, 3, 3, 3, 3)
		for _, p := range job.Proofs {
			assert.Equal(t, withCalculator, p.Worker)
		}
	})
	t.Run("inputs travel in chunks", func(t *testing.T) {
		const header = 204 + 12
		assertDoubles(t, front.in(t).prove(product, client.Bytes(padded(wtns(2, 4, 8), 20<<20-100)), client.Bytes(padded(wtns(2, 5, 10), 1<<20-header))), 4, 5)
		proveBellman(front.in(t).caller, first, assignment)
	})
	t.Run("a front end's own file settles what a name means", func(t *testing.T) {
		_, err := front.Submit(t.Context(), to("disputed"), client.File(fixture.Nested.Witness()))
		assertCode(t, err, connect.CodeFailedPrecondition, "different keys")
		judge := start(t, service.Options{NATS: queue, NoWorker: true, Keys: first})
		assert.Equal(t, withCalculator, judge.prove("disputed", client.File(fixture.Nested.Witness())).Proofs[0].Worker)
	})
	t.Run("a key is evicted from one worker or all", func(t *testing.T) {
		assert.Len(t, must(front.API().PreloadKey(t.Context(), &api.KeyRequest{Key: product}))(t).Key.Loaded, 2)
		left := must(front.API().EvictKey(t.Context(), &api.KeyRequest{Key: product, Worker: withCalculator}))(t).Key.Loaded
		assert.Len(t, left, 1)
		assert.NotContains(t, left, withCalculator)
	})
	t.Run("one trace runs from the client to the stages", func(t *testing.T) {
		ctx, root := tracer.Tracer("test").Start(t.Context(), "client")
		job := must(front.Prove(ctx, to(product), doubling(1)))(t)
		root.End()
		assert.Equal(t, root.SpanContext().TraceID().String(), job.TraceId)
		ancestry := func(name string) (names []string) {
			all := slices.DeleteFunc(spans.Ended(), func(s sdktrace.ReadOnlySpan) bool { return s.SpanContext().TraceID() != root.SpanContext().TraceID() })
			for i := slices.IndexFunc(all, func(s sdktrace.ReadOnlySpan) bool { return s.Name() == name }); i >= 0; {
				parent := all[i].Parent().SpanID()
				names = append(names, all[i].Name())
				i = slices.IndexFunc(all, func(s sdktrace.ReadOnlySpan) bool { return s.SpanContext().SpanID() == parent })
			}
			return names
		}
		assert.Equal(t, []string{"h-msm", "job", "partition", "submit", "client"}, ancestry("h-msm"))
		assert.Equal(t, []string{"queued", "submit", "client"}, ancestry("queued"))
	})
	awaitOnlyResults(t, connectJetStream(t, queue.URL))
}

func TestALostTaskIsQueuedAgain(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	queue, keys := startNATS(t, ""), keyDir(t)
	front := start(t, service.Options{NATS: queue, NoWorker: true, Keys: keys})
	id := front.submit(to(product), doubling(1), doubling(2))
	js := connectJetStream(t, queue.URL)
	require.NoError(t, must(js.Stream(t.Context(), "PROVEGRAPH_TASKS"))(t).Purge(t.Context())) // as if the front end had died before it added them
	start(t, service.Options{NATS: queue, NoFrontEnd: true})
	assertDoubles(t, front.await(id), 1, 2)
	awaitOnlyResults(t, js)
}

func TestTheLimitsOfOutsideServers(t *testing.T) {
	t.Run("storage", func(t *testing.T) {
		queue := startNATS(t, "accounts {A {jetstream {max_file: 2MB}, users: [{user: a}]}}\nno_auth_user: a")
		r := start(t, service.Options{NATS: queue})
		_, err := r.Submit(t.Context(), to(product), client.Bytes(padded(wtns(1, 1, 1), 8<<20)))
		assertCode(t, err, connect.CodeResourceExhausted, "no room")
		assertDoubles(t, r.prove(product, doubling(1)), 1)
	})
	t.Run("storage that inputs have filled still lets jobs end", func(t *testing.T) {
		queue := startNATS(t, "accounts {A {jetstream {max_file: 2MB}, users: [{user: a}]}}\nno_auth_user: a")
		r, js := start(t, service.Options{NATS: queue, NoWorker: true, Keys: keyDir(t)}), connectJetStream(t, queue.URL)
		input := client.Bytes(padded(wtns(2, 3, 6), 64<<10))
		cancelled, proved := r.submit(to(product), input), r.submit(to(product), input, input)
		must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "FILLER"}))(t)
		fill := func() {
			for _, size := range []int{16 << 10, 512, 1} {
				for err := error(nil); err == nil; {
					_, err = js.Publish(t.Context(), "FILLER", make([]byte, size))
				}
			}
		}

		fill()
		must(r.API().Cancel(t.Context(), &api.JobRequest{Id: cancelled}))(t)
		assert.Equal(t, api.State_STATE_CANCELLED, r.job(cancelled).State)
		fill()
		start(t, service.Options{NATS: queue, NoFrontEnd: true, Keys: r.options.Keys})
		assertDoubles(t, r.await(proved), 3, 3)
	})
	t.Run("max_payload", func(t *testing.T) {
		r := start(t, service.Options{NATS: startNATS(t, "max_payload: 4096")})
		_, err := r.Prove(t.Context(), to(product), slices.Repeat([]client.Input{doubling(1)}, 8)...)
		assertFailed(t, err, api.Reason_REASON_RESULT_TOO_LARGE, "max_payload of 4096 bytes")
	})
}

func TestAFailedJobKeepsItsTimeline(t *testing.T) {
	r := start(t, service.Options{NATS: startNATS(t, "")})
	id := r.submit(to(product), client.Bytes(wtns(2, 3, 7)))
	_, err := r.Await(t.Context(), id)
	assertFailed(t, err, api.Reason_REASON_UNSATISFIED, "does not satisfy")
	assert.True(t, slices.ContainsFunc(r.job(id).Attempt.GetTimeline(), func(s *api.Step) bool { return s.Name == "verify" }))
}

func TestAnotherFormatIsRefused(t *testing.T) {
	queue := startNATS(t, "")
	must(connectJetStream(t, queue.URL).CreateStream(t.Context(), jetstream.StreamConfig{Name: "PROVEGRAPH_RESULTS", Metadata: map[string]string{"format": "3"}}))(t)
	o := defaults(t, service.Options{NATS: queue})
	o.Logger = slog.New(slog.DiscardHandler)
	_, err := service.Start(t.Context(), o)
	assert.ErrorContains(t, err, "and this version reads format 2")
}

// showingSettings has the manual's accounts, which let the service ask for the servers' settings.
const showingSettings = `
	accounts {
		SYS {exports: [{service: "$SYS.REQ.SERVER.PING.VARZ", response_type: stream, accounts: [PROVEGRAPH]}]}
		PROVEGRAPH {
			jetstream: enabled, users: [{user: provegraph}]
			imports: [{service: {account: SYS, subject: "$SYS.REQ.SERVER.PING.VARZ"}}]
		}
	}
	system_account: SYS, no_auth_user: provegraph
`

func TestServersThatDoNotSyncAreRefused(t *testing.T) {
	queue := startNATS(t, showingSettings)
	o := defaults(t, service.Options{NATS: queue})
	o.Logger = slog.New(slog.DiscardHandler)
	_, err := service.Start(t.Context(), o)
	assert.ErrorIs(t, err, service.ErrBadOptions)
	assert.ErrorContains(t, err, "does not sync each write")
	queue.AllowUnsynced = true
	assertDoubles(t, start(t, service.Options{NATS: queue}).prove(product, doubling(1)), 1)
	assert.Contains(t, start(t, service.Options{NATS: startNATS(t, "")}).log.String(), "cannot learn whether every NATS server")

	skipIfShort(t)
	addresses := fixture.FreeAddresses(6)
	node := func(i int, interval string) *process {
		p := launch(t, "nats", write(t, t.TempDir(), "nats.conf", fmt.Appendf(nil, `
			server_name: "node-%d", listen: %q
			jetstream {store_dir: %q, sync_interval: %q}
			cluster {name: provegraph, listen: %q, routes: ["nats://%s"]}%s`,
			i, addresses[i], t.TempDir(), interval, addresses[3+i], strings.Join(addresses[3:], `", "nats://`), showingSettings)))
		p.awaitLog("Server is ready")
		return p
	}
	node(0, "always")
	node(1, "always")
	last := node(2, "always")
	queue = service.NATS{URL: "nats://" + addresses[0]}
	r := start(t, service.Options{NATS: queue, NoWorker: true})
	assert.NotContains(t, r.log.String(), "cannot learn whether")
	last.kill()
	node(2, "2m").awaitLog("Route connection created")
	eventually(t, "the one server to be found out", func() bool {
		o := defaults(t, service.Options{NATS: queue, NoFrontEnd: true})
		o.Logger = slog.New(slog.DiscardHandler)
		s, err := service.Start(t.Context(), o)
		if err == nil {
			require.NoError(t, s.Shutdown(t.Context()))
		}
		return err != nil && assert.ErrorContains(t, err, `"node-2" does not sync`)
	})
}

func TestNATSWithCredentialsAndTLS(t *testing.T) {
	pair := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		p := must(create())(t)
		return p, must(p.PublicKey())(t)
	}
	operator, operatorID := pair(nkeys.CreateOperator)
	account, accountID := pair(nkeys.CreateAccount)
	_, systemID := pair(nkeys.CreateAccount)
	user, userID := pair(nkeys.CreateUser)
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.DiskStorage = jwt.NoLimit
	credentials := must(jwt.FormatUserConfig(must(jwt.NewUserClaims(userID).Encode(account))(t), must(user.Seed())(t)))(t)
	serverCert, serverKey := certificate(t)
	cert, key := certificate(t)
	queue := startNATS(t, fmt.Sprintf(`
		tls {cert_file: %q, key_file: %q, ca_file: %q, verify: true}
		operator: %q, system_account: %s, resolver: MEMORY
		resolver_preload {%[5]s: %q, %s: %q}`,
		serverCert, serverKey, cert, must(jwt.NewOperatorClaims(operatorID).Encode(operator))(t),
		systemID, must(jwt.NewAccountClaims(systemID).Encode(operator))(t), accountID, must(claims.Encode(operator))(t)))
	queue.CA, queue.Cert, queue.Key = serverCert, cert, key

	for url, text := range map[string]string{queue.URL: "Authorization Violation", "nats://user:hunter2%zz@127.0.0.1:1": "malformed"} {
		o := defaults(t, service.Options{NATS: queue})
		o.NATS.URL = url
		_, err := service.Start(t.Context(), o)
		require.ErrorContains(t, err, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	queue.Credentials = write(t, t.TempDir(), "user.creds", credentials)
	assertDoubles(t, start(t, service.Options{NATS: queue}).prove(product, doubling(1)), 1)
}
