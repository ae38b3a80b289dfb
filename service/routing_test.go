//go:build linux

package service_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

func TestEachNameRunsItsOwnCalculator(t *testing.T) {
	m := newMachine(t, "{}")
	var flags []string
	for _, n := range []uint64{4, 5} {
		name := fmt.Sprint("twice", n)
		write(t, m.keys, name+".zkey", read(t, fixture.Multiplier.Key()))
		flag := calculatorScript(t, name, `cp "$0.wtns" "$2"`) // the same file for both names
		write(t, "", flag[strings.LastIndex(flag, "=")+1:]+".wtns", wtns(2, n, 2*n))
		flags = append(flags, flag)
	}
	write(t, m.keys, "other.zkey", read(t, fixture.Multiplier.Key()))
	write(t, m.keys, "other.wasm", read(t, fixture.Chain.Path("circuit.wasm")))
	write(t, m.keys, "bare.zkey", read(t, fixture.Multiplier.Key()))
	c := dial(t, m.serve(flags...).url(), client.Options{})
	for name, n := range map[string]int{product: 3, "twice4": 4, "twice5": 5} {
		assertDoubles(t, c.prove(name, someJSON), n)
	}
	_, err := c.Prove(t.Context(), to("other"), someJSON)
	assertFailed(t, err, api.Reason_REASON_BAD_KEY, "other.wasm")
	_, err = c.Submit(t.Context(), to("bare"), someJSON)
	assertCode(t, err, connect.CodeInvalidArgument, "has no calculator")

	write(t, m.keys, product+".wasm", read(t, fixture.Chain.Path("circuit.wasm")))
	write(t, m.keys, "other.wasm", []byte("gone"))
	_, err = c.Prove(t.Context(), to(product), someJSON)
	assertFailed(t, err, api.Reason_REASON_BAD_KEY, product+".wasm")
}

func TestANameBorrowsNoCalculator(t *testing.T) {
	keys := keyDir(t)
	write(t, keys, "bare.zkey", read(t, fixture.Multiplier.Key()))
	r := start(t, service.Options{Keys: keys})
	assertDoubles(t, r.prove(product, someJSON), 3)
	_, err := r.Submit(t.Context(), to("bare"), someJSON)
	assertCode(t, err, connect.CodeInvalidArgument, "has no calculator")
}

func TestAReplacedKeysJobsSayWhyTheyWait(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "{}")
	id := m.queueJobs(1)[0]
	write(t, m.keys, product+".zkey", read(t, fixture.Chain.Key()))
	server := m.serve()
	c := dial(t, server.url(), client.Options{})
	server.awaitLog("jobs are waiting for files that no worker has.*" + id)
	assert.Contains(t, c.job(id).Message, `no worker has the key that "product" was`)
	assert.Equal(t, "1", server.metric("queue_stranded"))
	write(t, m.keys, "old.zkey", read(t, fixture.Multiplier.Key()))
	assertDoubles(t, c.await(id), 0)
}

func TestJobsWhoseKeyIsGoneGiveWayAndFail(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMachine(t, "{}")
	id := m.queueJobs(1)[0]
	write(t, m.keys, product+".zkey", distinctKey(t, 1))
	c := dial(t, m.serve("--max-jobs", "1", "--keep-results", "8s").url(), client.Options{Retry: time.Minute})
	next := c.prove(product, doubling(1))
	_, err := c.Await(t.Context(), id)
	assertFailed(t, err, api.Reason_REASON_BAD_KEY, "for 8s no worker has had the files")
	assert.True(t, next.Submitted.AsTime().Before(c.job(id).Ended.AsTime()), "it took no place meanwhile")
}

func TestALargeNewKeyHoldsUpNoOther(t *testing.T) {
	m := newMachine(t, "{}")
	server := m.serve()
	c := dial(t, server.url(), client.Options{})
	huge := write(t, t.TempDir(), "huge", nil)
	require.NoError(t, os.Truncate(huge, 1<<40)) // which takes many minutes to read
	require.NoError(t, os.Symlink(huge, filepath.Join(m.keys, "huge.zkey")))
	write(t, m.keys, "later.zkey", distinctKey(t, 1))
	id := c.submit(to("later"), doubling(1))
	eventually(t, "the job", func() bool { return c.job(id).Ended != nil })
	assertDoubles(t, c.job(id), 1)
	assert.Len(t, must(c.API().ListKeys(t.Context(), new(api.ListKeysRequest)))(t).Keys, 2)
	server.stop()
}

// distinctKey is the multiplier's key with a digest of its own.
func distinctKey(t *testing.T, n int) []byte {
	key := padded(read(t, fixture.Multiplier.Key()), 8)
	binary.LittleEndian.PutUint64(key[24:], uint64(n))
	return key
}

func TestThousandsOfKeysReplacedWithoutEnd(t *testing.T) {
	skipIfShort(t)
	const count, used, rounds = 5000, 350, 3
	keys, url := keyDir(t), startNATS(t, "").URL
	for i := range count {
		require.NoError(t, os.WriteFile(fmt.Sprintf("%s/%d.zkey", keys, i), distinctKey(t, i), 0o600))
		require.NoError(t, os.Link(filepath.Join(keys, product+".wasm"), fmt.Sprintf("%s/%d.wasm", keys, i)))
	}
	c := dial(t, launch(t, "provegraph", "serve", "--nats", url, "--no-worker", "--listen", "127.0.0.1:0", "--rate", "1000000").url(), client.Options{})
	tasks := must(connectJetStream(t, url).Stream(t.Context(), "PROVEGRAPH_WORK"))(t)
	for i := range 1000 { // as dead workers have left them
		must(tasks.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: fmt.Sprint("old", i), FilterSubject: fmt.Sprintf("provegraph.work.0.old%d.>", i)}))(t)
	}
	launch(t, "provegraph", "worker", "--nats", url, "--keys", keys)
	for round := range rounds {
		eventually(t, "the worker's keys", func() bool {
			known := map[string]bool{}
			listed := must(c.API().ListKeys(t.Context(), new(api.ListKeysRequest)))(t).Keys
			for _, key := range listed {
				known[key.Name] = true
			}
			time.Sleep(200 * time.Millisecond)
			return len(listed) == count+1 && known[fmt.Sprint(round, "-", used-1)] == (round > 0) && !known[fmt.Sprint(used*round-1)]
		})
		var ids []string
		for i := range used {
			name := fmt.Sprint(round, "-", i)
			if round == 0 {
				name = fmt.Sprint(count - 1 - i)
			}
			ids = append(ids, c.submit(to(name), doubling(i)))
		}
		for i, id := range ids {
			require.JSONEq(t, fmt.Sprintf(`["%d"]`, 2*i), c.await(id).Proofs[0].PublicJson)
		}
		for i := range used {
			require.NoError(t, os.Remove(fmt.Sprintf("%s/%d.zkey", keys, used*round+i)))
			write(t, keys, fmt.Sprint(round+1, "-", i, ".zkey"), distinctKey(t, count*(round+1)+i))
		}
	}
	assertDoubles(t, c.prove(fmt.Sprint(count-1), someJSON), 3)
	assert.LessOrEqual(t, must(tasks.Info(t.Context()))(t).State.Consumers, 128)
}
