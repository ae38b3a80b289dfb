//go:build linux

package service_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
	"github.com/provegraph/provegraph/service/internal/front"
)

func (p *process) limit(resource int, value uint64) (lift func()) {
	var old unix.Rlimit
	require.NoError(p.t, unix.Prlimit(p.Process.Pid, resource, nil, &old))
	require.NoError(p.t, unix.Prlimit(p.Process.Pid, resource, &unix.Rlimit{Cur: value, Max: old.Max}, nil))
	return func() { require.NoError(p.t, unix.Prlimit(p.Process.Pid, resource, &old, nil)) }
}

func (p *process) stop() {
	require.NoError(p.t, p.Process.Signal(syscall.SIGTERM))
	require.Zero(p.t, p.exitCode())
}

func (p *process) metric(name string) string {
	_, text := fetch(p.t, p.url()+"/metrics", "")
	return regexp.MustCompile(`(?m)^provegraph_` + name + ` (\S+)`).FindStringSubmatch(text)[1]
}

// queueJobs leaves jobs in a machine's queue, each of which doubles its index.
func (m machine) queueJobs(n int) (ids []string) {
	m.configure(hindered("{sleep: 1h}"))
	defer m.configure("{}")
	server := m.serve("--drain", "0s")
	c := dial(m.t, server.url(), client.Options{})
	for i := range n {
		ids = append(ids, c.submit(to(product), doubling(i)))
	}
	server.stop()
	return ids
}

func TestDamageCostsOnlyWhatItTouches(t *testing.T) {
	m := newMachine(t, "{}")
	server := m.serve()
	c := dial(t, server.url(), client.Options{})
	for i := range 20 {
		c.prove(product, doubling(i))
	}
	server.stop()
	ids := m.queueJobs(6)
	spool := must(filepath.Glob(m.data + "/inputs/*.spool"))(t)[0]
	jobs := read(t, spool)
	jobs[bytes.Index(jobs, []byte(ids[0]))] = '?'
	jobs[bytes.Index(jobs, wtns(2, 2, 4))+150] ^= 1
	jobs[bytes.Index(jobs, wtns(2, 3, 6))+150] ^= 1
	write(t, filepath.Dir(spool), filepath.Base(spool), jobs[:len(jobs)-20])
	results := must(filepath.Glob(m.data + "/results/*"))(t)[0]
	data := read(t, results)
	data[100] ^= 1
	write(t, filepath.Dir(results), filepath.Base(results), data)

	server = m.serve()
	c = dial(t, server.url(), client.Options{})
	assertDoubles(t, c.await(ids[1]), 1)
	assertDoubles(t, c.await(ids[4]), 4)
	for _, id := range []string{ids[2], ids[3], ids[5]} {
		_, err := c.Await(t.Context(), id)
		assertFailed(t, err, api.Reason_REASON_DAMAGED, "submit it again")
	}
	assert.Len(t, c.list(true, 0), 19+5)
	assert.Equal(t, "5", server.metric("store_damaged_total"))
	assert.Equal(t, 5, strings.Count(server.stderr.String(), "has been set aside"))
	assert.Len(t, must(os.ReadDir(m.data+"/damaged"))(t), 5)
	assert.NotContains(t, string(read(t, must(filepath.Glob(m.data+"/damaged/*"))(t)...)), "wtns", "no input is kept")
}

func TestAnEmptiedSegmentIsLoggedAndCountedOnce(t *testing.T) {
	m := newMachine(t, "{}")
	server := m.serve()
	dial(t, server.url(), client.Options{}).prove(product, doubling(1))
	server.kill()
	require.NoError(t, os.Truncate(must(filepath.Glob(m.data + "/results/*"))(t)[0], 0))
	server = m.serve()
	server.awaitLog("level=ERROR.*emptied.*results-1-to-1")
	assert.Equal(t, "1", server.metric("store_damaged_total"))
	server.stop()
	assert.Equal(t, "0", m.serve().metric("store_damaged_total"))
}

func TestACleanRestartCostsNoTry(t *testing.T) {
	m := newMachine(t, "{}")
	ids := m.queueJobs(4)
	m.queueJobs(0)
	server := m.serve()
	for i, id := range ids {
		assertDoubles(t, dial(t, server.url(), client.Options{}).await(id), i)
	}
	assert.NotRegexp(t, "try=[2-9]", server.stderr.String())
}

func TestJobsOutlastAShortage(t *testing.T) {
	skipIfShort(t)
	for name, resource := range map[string]int{"of file descriptors": unix.RLIMIT_NOFILE, "of disk space": unix.RLIMIT_FSIZE} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, hindered("{sleep: 2s}"))
			server := m.serve("--slots", "1")
			c := dial(t, server.url(), client.Options{})
			ids := []string{c.submit(to(product), doubling(0)), c.submit(to(product), client.Bytes([]byte(`{"a": 2, "b": 1}`)))}
			c.status() // so that there is a connection, since the service will be unable to accept one
			lift := server.limit(resource, 3)
			_, err := c.Submit(t.Context(), to(product), doubling(2))
			assert.True(t, client.Retryable(err), err)
			assert.NotContains(t, err.Error(), m.data)
			server.awaitLog(`(?s)(waits for the machine.*){6}`)
			lift()
			for i, id := range ids {
				assertDoubles(t, c.await(id), i)
			}
		})
	}
}

func TestResultsCanBeFetchedFromAFullDisk(t *testing.T) {
	m := newMachine(t, "{}")
	server := m.serve()
	done := dial(t, server.url(), client.Options{}).prove(product, doubling(3)).Id
	server.stop()
	queued := m.queueJobs(1)
	t.Setenv(fullDiskVariable, "1")
	server = m.serve()
	c := dial(t, server.url(), client.Options{})
	assertDoubles(t, c.await(done), 3)
	server.awaitLog("waits for the machine")
	status, _ := fetch(t, server.url()+"/readyz", "")
	assert.Equal(t, http.StatusServiceUnavailable, status, "while no file can be written")
	server.limit(unix.RLIMIT_FSIZE, 1<<30)
	assertDoubles(t, c.await(queued[0]), 0)
}

var someJSON = client.Bytes([]byte(`{"a": 2, "b": 3}`))

// calculatorScript returns the flag for a native calculator that runs some commands.
func calculatorScript(t *testing.T, key, commands string) string {
	return "--calculator=" + key + "=" + write(t, t.TempDir(), "calculator", []byte("#!/bin/sh\n"+commands))
}

func TestACalculatorThatIsKilled(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	witness := write(t, dir, "w", wtns(2, 3, 6))
	m := newMachine(t, "{}")
	write(t, m.keys, "doomed.zkey", read(t, fixture.Multiplier.Key()))
	c := dial(t, m.serve(calculatorScript(t, "doomed", "sh -c 'kill -9 $$'; exit $?"),
		calculatorScript(t, product, fmt.Sprintf(`mkdir %s/once && kill -9 $$; cp %s "$2"`, dir, witness))).url(), client.Options{})
	assertDoubles(t, c.prove(product, someJSON), 3)
	_, err := c.Prove(t.Context(), to("doomed"), someJSON)
	assertFailed(t, err, api.Reason_REASON_TOO_MANY_TRIES, "calculator was ended from outside")
	assert.NotContains(t, err.Error(), "/")
}

func TestAJobWaitsForAMissingTemporaryDirectory(t *testing.T) {
	m, witness, temporary := newMachine(t, "{}"), write(t, t.TempDir(), "w", wtns(2, 3, 6)), filepath.Join(t.TempDir(), "tmp")
	calculator := calculatorScript(t, product, fmt.Sprintf(`cp %s "$2"`, witness))
	t.Setenv("TMPDIR", temporary)
	server := m.serve(calculator)
	c := dial(t, server.url(), client.Options{})
	id := c.submit(to(product), someJSON)
	server.awaitLog("waits for the machine.*TMPDIR")
	require.NoError(t, os.Mkdir(temporary, 0o700))
	assertDoubles(t, c.await(id), 3)
	assert.NotContains(t, server.stderr.String(), "goes back")
}

func TestACalculatorsChildrenDieWithTheWorker(t *testing.T) {
	file := filepath.Join(t.TempDir(), "pid")
	server := newMachine(t, "{}").serve(calculatorScript(t, product, fmt.Sprintf("sleep 200 & echo $! >%s.new; mv %[1]s.new %[1]s; wait", file)))
	dial(t, server.url(), client.Options{}).submit(to(product), someJSON)
	eventually(t, "the child", func() bool { _, err := os.Stat(file); return err == nil })
	stat := "/proc/" + strings.TrimSpace(string(read(t, file))) + "/stat"
	eventually(t, "the child to start", func() bool { return strings.Contains(string(read(t, stat)), "(sleep)") })
	server.kill()
	eventually(t, "the child to die", func() bool {
		text, err := os.ReadFile(stat)
		return err != nil || strings.Contains(string(text), ") Z")
	})
}

func TestANeedThatCanNeverFitIsNotRetried(t *testing.T) {
	server := newMachine(t, "resources: {host-memory: 1KiB}").serve()
	_, err := dial(t, server.url(), client.Options{}).Prove(t.Context(), to(product), doubling(1))
	assertFailed(t, err, api.Reason_REASON_NEVER_FITS, "of host memory")
	assert.NotContains(t, server.stderr.String(), "goes back")
}

func TestNormalJobsRunUnderSteadyUrgentLoad(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	c := dial(t, newMachine(t, hindered("{sleep: 200ms}")).serve("--slots", "1").url(), client.Options{})
	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	for range 8 {
		load.Go(func() {
			for ctx.Err() == nil {
				_, _ = c.Prove(ctx, &api.SubmitRequest{Key: product, Priority: api.Priority_PRIORITY_URGENT}, doubling(1))
			}
		})
	}
	eventually(t, "the load", func() bool { return c.status().Unfinished >= 7 })
	var last string
	for i := range 10 {
		last = c.submit(to(product), doubling(i))
	}
	eventually(t, "the normal jobs", func() bool { return c.job(last).Ended != nil })
	assertDoubles(t, c.job(last), 9)
}

func TestStalledUploadsGiveWay(t *testing.T) {
	url := newMachine(t, "{}").serve("--rate", "1000000").url()
	// stall starts a stream, and sends a part of its first message.
	stall := func(bytes int) net.Conn {
		conn := must(net.Dial("tcp", strings.TrimPrefix(url, "http://")))(t)
		t.Cleanup(func() { _ = conn.Close() })
		_, _ = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/connect+proto\r\nContent-Length: 99999999\r\n\r\n"+
			"\x00\x00\xff\x00\x00%s", api.ProverServiceSubmitStreamProcedure, make([]byte, bytes)) // it may be refused at once
		return conn
	}
	for _, c := range []struct{ count, bytes, mostKept int }{{40, 8 << 20, 16}, {500, 1, 256}} {
		var answered atomic.Int64
		for range c.count {
			conn := stall(c.bytes)
			go func() {
				_, _ = conn.Read(make([]byte, 1))
				answered.Add(1)
			}()
		}
		start := time.Now()
		eventually(t, "refusals", func() bool { return answered.Load() >= int64(c.count-c.mostKept) })
		assertDoubles(t, dial(t, url, client.Options{Retry: 20 * time.Second}).prove(product, client.Bytes(padded(wtns(2, 4, 8), 8<<20))), 4)
		if time.Since(start) < front.StallTime/2 { // after that, the stall alone may have ended them
			assert.Less(t, answered.Load(), int64(c.count), "no more are cut off than is needed")
		}
	}
}
