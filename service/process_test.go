//go:build linux

package service_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

// A process is the test binary in one of its roles.
type process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr logBuffer
	exited         chan struct{}
}

func launch(t testing.TB, role string, args ...string) *process {
	return launchAs(t, nil, role, args...)
}

// launchAs starts a process of another user, who may run this program but perhaps not enter its directory.
func launchAs(t testing.TB, user *syscall.Credential, role string, args ...string) *process {
	p := &process{Cmd: exec.Command("/proc/self/exe", args...), t: t, exited: make(chan struct{})}
	p.Env = append(os.Environ(), roleVariable+"="+role, "PROVEGRAPH_DEVICE=cpu")
	p.Stdout, p.Stderr, p.SysProcAttr = &p.stdout, &p.stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Credential: user}
	require.NoError(t, p.Start())
	go func() {
		_ = p.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		if p.kill(); t.Failed() {
			t.Logf("%s %q:\n%s", role, args, &p.stderr)
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may have exited
	<-p.exited
}

func (p *process) dead() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) exitCode() int {
	p.t.Helper()
	eventually(p.t, "the process to exit", p.dead)
	return p.ProcessState.ExitCode()
}

// awaitLog returns the submatches of a line of the log.
func (p *process) awaitLog(pattern string) (match []string) {
	p.t.Helper()
	eventually(p.t, pattern, func() bool {
		dead := p.dead()
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.stderr.String())
		return match != nil || dead
	})
	require.NotNil(p.t, match, "it exited without %s", pattern)
	return match
}

func (p *process) url() string { return p.awaitLog(`msg=ready url=(\S+)`)[1] }

// listeningPorts counts the process's TCP sockets that listen.
func (p *process) listeningPorts() (n int) {
	tables := string(read(p.t, "/proc/net/tcp"))
	if six, err := os.ReadFile("/proc/net/tcp6"); err == nil {
		tables += string(six)
	}
	for _, fd := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.Process.Pid)))(p.t) {
		target, _ := os.Readlink(fd)
		for line := range strings.Lines(tables) {
			if f := strings.Fields(line); f[3] == "0A" && target == "socket:["+f[9]+"]" {
				n++
			}
		}
	}
	return n
}

func hindered(options string) string {
	return fmt.Sprintf("stages: {hindrance: {workers: 8, options: %s}, synthesize: {after: [hindrance]}}", options)
}

// machine is what a serve process keeps from one run to the next.
type machine struct {
	t                  *testing.T
	keys, data, config string
}

func newMachine(t *testing.T, config string) machine {
	m := machine{t: t, keys: keyDir(t), data: t.TempDir()}
	m.config = write(t, t.TempDir(), "config.yaml", []byte(config))
	return m
}

func (m machine) configure(config string) {
	write(m.t, filepath.Dir(m.config), "config.yaml", []byte(config))
}

func (m machine) serve(more ...string) *process {
	args := []string{"serve", "--keys", m.keys, "--data", m.data, "--config", m.config, "--listen", "127.0.0.1:0", "--min-free", "1MiB"}
	return launch(m.t, "provegraph", append(args, more...)...)
}

func TestServeKeepsATracedCalculatorInTheCache(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	dial(t, newMachine(t, "{}").serve().url(), client.Options{}).prove(product, client.Bytes([]byte(`{"a": 2, "b": 3}`)))
	assert.Len(t, must(filepath.Glob(filepath.Join(cache, "provegraph", "derived", "*", "index")))(t), 1)
}

func TestCommands(t *testing.T) {
	m, dir := newMachine(t, "{}"), t.TempDir()
	tokenFile := write(t, dir, "token", []byte(token+"\n"))
	write(t, m.keys, "native.zkey", read(t, fixture.Multiplier.Key()))
	script := write(t, dir, "calculator", fmt.Appendf(nil, "#!/bin/sh\ncp %q \"$2\"\n", fixture.Multiplier.Witness()))
	server := m.serve("--token-file", tokenFile, "--calculator", "native="+script)
	url := server.url()
	assert.Equal(t, 1, server.listeningPorts(), "the embedded queue must not listen")
	run := func(code int, args ...string) string {
		t.Helper()
		p := launch(t, "provegraph", append(args, "--server", url, "--token-file", tokenFile)...)
		assert.Equal(t, code, p.exitCode(), p.stderr.String())
		return strings.TrimSpace(p.stdout.String() + p.stderr.String())
	}
	proof, public, input := filepath.Join(dir, "proof.json"), filepath.Join(dir, "public.json"), fixture.Multiplier.Path("input.json")

	for _, job := range [][]string{{product, fixture.Multiplier.Witness()}, {product, input}, {"native", input, "--priority", "urgent", "--deadline", "1h"}} {
		run(0, "await", run(0, append([]string{"submit"}, job...)...), proof, public)
		assert.NoError(t, circom.VerifyFiles(fixture.Multiplier.VerifyingKey(), public, proof))
		require.NoError(t, errors.Join(os.Remove(proof), os.Remove(public)))
	}
	two := run(0, "submit", product, input, input, "--idempotency-key", "two")
	assert.Equal(t, two, run(0, "submit", product, input, input, "--idempotency-key", "two"))
	assert.Contains(t, run(2, "await", two, proof, public), "needs 4 files")
	run(0, "await", two, proof+"0", public+"0", proof+"1", public+"1")
	assert.NoError(t, circom.VerifyFiles(fixture.Multiplier.VerifyingKey(), public+"1", proof+"1"))

	wrong := run(0, "submit", product, write(t, dir, "wrong.wtns", wtns(2, 2, 5)))
	assert.Contains(t, run(1, "await", wrong, proof, public), "does not satisfy")
	assert.NoFileExists(t, proof)
	assert.Equal(t, `provegraph: there is no such key: "absent"`, run(2, "submit", "absent", input))
	assert.Contains(t, run(2, "submit", product, filepath.Join(dir, "absent.wtns")), "absent.wtns: no such file")

	assert.Equal(t, "succeeded", run(0, "cancel", two))
	assert.Regexp(t, wrong+` +product +normal +1 .* failed: the witness`, run(0, "jobs"))
	assert.Contains(t, run(0, "status"), "Results: 5.")
	assert.Regexp(t, `product +circom +2.9 KiB +true +1 +0 `, run(0, "keys", "evict", product))
	assert.Regexp(t, `product +circom +2.9 KiB +true +1 +1 `, run(0, "keys", "preload", product))
	assert.Regexp(t, `"name": +"native"`, run(0, "keys", "--format", "json"))
	zero := m.serve("--keep-results", "0")
	assert.Equal(t, 2, zero.exitCode())
	assert.Contains(t, zero.stderr.String(), "--keep-results must be a number above zero")
	server.kill()
	assert.Contains(t, run(3, "await", two, proof, public, "--retry", "100ms"), "connection refused")
}

func TestSignals(t *testing.T) {
	m := newMachine(t, "{}")
	server := m.serve()
	c := dial(t, server.url(), client.Options{})

	m.configure("stages: {h-msm: {after: [nothing]}}")
	require.NoError(t, server.Process.Signal(syscall.SIGHUP))
	server.awaitLog(`not reloaded.*stages.h-msm.after`)
	assertDoubles(t, c.prove(product, doubling(1)), 1)

	m.configure(hindered("{sleep: 2s}"))
	require.NoError(t, server.Process.Signal(syscall.SIGHUP))
	server.awaitLog(`msg=reloaded`)
	id := c.submit(to(product), doubling(2))
	eventually(t, "the job to run", func() bool { return c.job(id).State != api.State_STATE_QUEUED })

	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	assert.Zero(t, server.exitCode())
	assert.Contains(t, server.stderr.String(), "msg=succeeded job="+id)
	job := dial(t, m.serve().url(), client.Options{}).job(id)
	assertDoubles(t, job, 2)
	assert.True(t, slices.ContainsFunc(job.Proofs[0].Timeline, func(s *api.Step) bool { return s.Name == "hindrance" }))
}

func TestJobsSurviveAKill(t *testing.T) {
	m := newMachine(t, hindered("{sleep: 50ms}"))
	var ids []string
	for round := range 2 {
		server := m.serve()
		c := dial(t, server.url(), client.Options{})
		for i := range 10 {
			ids = append(ids, c.submit(to(product), doubling(10*round+i), doubling(1)))
		}
		cutOff := must(c.API().SubmitStream(t.Context()))(t)
		require.NoError(t, cutOff.Send(&api.Upload{Request: to(product), Data: padded(wtns(1, 1, 1), 1<<20)}))
		server.awaitLog("msg=succeeded")
		server.kill()
		_, err := cutOff.CloseAndReceive()
		assert.True(t, client.Retryable(err), err)
	}
	c := dial(t, m.serve().url(), client.Options{})
	for i, id := range ids {
		assertDoubles(t, c.await(id), i, 1)
	}
	assert.ElementsMatch(t, ids, c.list(true, 0))
	eventually(t, "the inputs to go", func() bool { return len(must(os.ReadDir(filepath.Join(m.data, "inputs")))(t)) == 0 })
}

func TestSmallJobsSurviveKillsUnderLoad(t *testing.T) {
	const kills = 3
	jobs := 400
	if fixture.IsSlow() {
		jobs = 100_000
	}
	m, address := newMachine(t, "{}"), fixture.FreeAddresses(1)[0]
	serve := func() *process { return m.serve("--listen", address, "--rate", "1000000", "--log-level", "warn") }
	server, c := serve(), dial(t, "http://"+address, client.Options{Retry: time.Minute})
	ids, clients := make([]string, jobs), new(errgroup.Group)
	clients.SetLimit(min(jobs/8, 512))
	for i := range jobs {
		if i%(jobs/(kills+1)) == 0 && i > 0 {
			server.kill()
			server = serve()
		}
		clients.Go(func() error {
			job, err := c.Prove(t.Context(), to(product), doubling(i))
			if err == nil {
				ids[i] = job.Id
				assert.JSONEq(t, fmt.Sprintf(`["%d"]`, 2*i), job.Proofs[0].PublicJson)
			}
			return err
		})
	}
	require.NoError(t, clients.Wait())
	assert.True(t, slices.Equal(slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(c.list(true, 500)))), "each job has ended once")
	eventually(t, "the inputs to go", func() bool { return len(must(os.ReadDir(filepath.Join(m.data, "inputs")))(t)) == 0 })
}

func TestAJobThatKillsWorkersFailsAlone(t *testing.T) {
	m := newMachine(t, hindered("{sleep: 1h}"))
	write(t, m.keys, "fatal.zkey", read(t, fixture.NoPublic.Key()))
	server := m.serve("--drain", "0s")
	c := dial(t, server.url(), client.Options{})
	fatal, bystander := c.submit(to("fatal"), client.File(fixture.NoPublic.Witness())), c.submit(to(product), doubling(1))
	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	assert.Zero(t, server.exitCode())

	m.configure(hindered("{sleep: 300ms, fatal: true}"))
	deaths := 0
	for ; ; deaths++ {
		require.LessOrEqual(t, deaths, 4)
		server = m.serve()
		eventually(t, "a death or a failure", func() bool { return server.dead() || strings.Contains(server.stderr.String(), "msg=failed") })
		if !server.dead() {
			break
		}
	}
	assert.GreaterOrEqual(t, deaths, 3)
	c = dial(t, server.url(), client.Options{})
	_, err := c.Await(t.Context(), fatal)
	assertFailed(t, err, api.Reason_REASON_TOO_MANY_TRIES, "its worker died")
	assertDoubles(t, c.await(bystander), 1)
}
