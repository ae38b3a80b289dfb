//go:build linux

package service_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/client"
)

// wideKey returns a directory with a key that has so many public signals, and a witness that makes them long.
func wideKey(t *testing.T, signals int) (dir string, _ client.Input) {
	system := must(circom.ReadR1CS(fixture.Multiplier.R1CS()))(t)
	system.Variables, system.Public = signals+2, signals
	values := append([]curve.Scalar{{1}, {6}, {2}, {3}}, slices.Repeat([]curve.Scalar{{3: 1 << 61}}, signals-2)...)
	var key, witness bytes.Buffer
	require.NoError(t, circom.WriteKey(&key, must(circom.Setup(system))(t)))
	require.NoError(t, circom.WriteWitness(&witness, curve.BN254, values))
	return filepath.Dir(write(t, t.TempDir(), "wide.zkey", key.Bytes())), client.Bytes(witness.Bytes())
}

// Each input has 16 KB, and its result 40.
func TestAcceptedJobsHaveRoomForTheirResults(t *testing.T) {
	keys, input := wideKey(t, 500)
	for limits, store := range map[string]string{
		"no limits": "3MB", "max_bytes_required: true": "3MB", "max_bytes_required: true, max_file: 6MB": "6MB",
		"disk_max_stream_bytes: 2MB": "3MB", "max_streams: 5": "3MB",
	} {
		accounts := fmt.Sprintf("accounts {A {jetstream {%s}, users: [{user: a}]}}\nno_auth_user: a", strings.TrimPrefix(limits, "no limits"))
		t.Run("one server with "+limits, func(t *testing.T) { fillAndProve(t, startNATSOf(t, store, accounts), keys, input) })
		t.Run("a cluster with "+limits, func(t *testing.T) {
			fixture.Slow(t)
			addresses := fixture.FreeAddresses(6)
			startNodes(t, addresses, t.TempDir(), store, accounts)
			fillAndProve(t, service.NATS{URL: "nats://" + addresses[0]}, keys, input)
		})
	}
}

func fillAndProve(t *testing.T, queue service.NATS, keys string, input client.Input) {
	const tooMany = 100
	var front *rig
	var ids []string
	for range 2 { // the second sees what the first has reserved
		front = start(t, service.Options{NATS: queue, NoWorker: true, Keys: keys})
		for len(ids) < tooMany {
			job, err := front.Submit(t.Context(), to("wide"), []client.Input{input, input}[:1+len(ids)%2]...)
			if err != nil {
				assertCode(t, err, connect.CodeResourceExhausted, "keep a quarter free")
				break
			}
			ids = append(ids, job.Id)
		}
	}
	require.Less(t, len(ids), tooMany)
	require.GreaterOrEqual(t, len(ids), 2)
	start(t, service.Options{NATS: queue, NoFrontEnd: true, Keys: keys})
	for _, id := range ids {
		assert.Greater(t, len(front.await(id).Proofs[0].PublicJson), 39_000)
	}
}
