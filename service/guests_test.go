//go:build linux

package service_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

// runRelay passes connections on to an address, so that they come from this process's user.
func runRelay(address string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	fmt.Fprintf(os.Stderr, "relaying from %s.\n", l.Addr())
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	for {
		in, err := l.Accept()
		if err != nil {
			panic(err)
		}
		out, err := net.Dial("tcp", address)
		if err != nil {
			panic(err)
		}
		go pass(out, in)
		go pass(in, out)
	}
}

// asUser returns an address through which calls to another come from a process of that user.
func asUser(t *testing.T, user uint32, address string) string {
	if os.Geteuid() != 0 {
		t.Skip("only root can start another user's process")
	}
	relay := launchAs(t, &syscall.Credential{Uid: user, Gid: user}, "relay", strings.TrimPrefix(address, "http://"))
	return relay.awaitLog(`relaying from (\S+)\.\n`)[1]
}

func TestAnotherUserFollowsOnlyItsOwnJobs(t *testing.T) {
	g, ctx := newGate(), t.Context()
	owner := start(t, service.Options{Config: g.config()})
	url := "http://" + asUser(t, 60001, owner.service.URL())
	users := []caller{owner.caller, dial(t, url, client.Options{}), dial(t, "http://"+asUser(t, 60002, owner.service.URL()), client.Options{})}
	guest := users[1]

	// Neither a right guess at another's input nor a wrong one meets that user's job.
	ids := []string{owner.submit(under("k"), doubling(1)), guest.submit(under("k"), doubling(1)), users[2].submit(under("k"), doubling(2))}
	assert.Equal(t, ids[1], guest.submit(under("k"), doubling(1)))
	for _, id := range []string{ids[0], ids[2]} {
		for _, call := range []func(context.Context, *api.JobRequest) (*api.JobResponse, error){guest.API().GetJob, guest.API().Await, guest.API().Cancel} {
			_, err := call(ctx, &api.JobRequest{Id: id})
			assertCode(t, err, connect.CodeNotFound, "no such job")
		}
	}
	own := guest.submit(to(product), doubling(3))
	assert.Equal(t, api.State_STATE_CANCELLED, must(guest.API().Cancel(ctx, &api.JobRequest{Id: own}))(t).Job.State)

	g.open()
	for i, user := range users {
		for _, job := range []*api.Job{user.await(ids[i]), user.job(ids[i]), must(user.Submit(ctx, under("k"), doubling(max(i, 1))))(t)} {
			assertDoubles(t, job, max(i, 1))
			assert.Equal(t, i == 0, len(job.Proofs[0].Timeline) > 0)
		}
		assert.NotEmpty(t, owner.job(ids[i]).Proofs[0].Timeline)
	}
	_, err := guest.Await(ctx, ids[0])
	assertCode(t, err, connect.CodeNotFound, "no such job")
	failed := guest.submit(to(product), client.Bytes(wtns(2, 2, 5)))
	_, err = guest.Await(ctx, failed)
	assertFailed(t, err, api.Reason_REASON_UNSATISFIED, "does not satisfy")
	assert.Nil(t, guest.job(failed).Attempt)
	proof := guest.job(ids[1]).Proofs[0]
	assert.True(t, must(guest.Verify(ctx, &api.VerifyRequest{Key: product, ProofJson: proof.ProofJson, PublicJson: proof.PublicJson}))(t).Valid)
	assert.Len(t, owner.list(true, 0), 5)

	for _, path := range []string{"/healthz", "/readyz", "/"} {
		status, _ := fetch(t, url+path, "")
		assert.Equal(t, http.StatusOK, status, path)
	}
	assertOwnersOnly(t, owner.service.URL(), url)
}

// assertOwnersOnly checks what a guest, who calls another URL or adds headers, may not ask for.
func assertOwnersOnly(t *testing.T, owners, guests string, headers ...string) {
	for path, body := range map[string]string{
		"/metrics": "", api.ProverServiceListJobsProcedure: "{}", api.ProverServiceStatusProcedure: "{}", api.ProverServiceListKeysProcedure: "{}",
		api.ProverServicePreloadKeyProcedure: `{"key": "product"}`, api.ProverServiceEvictKeyProcedure: `{"key": "product"}`,
	} {
		status, _ := fetch(t, owners+path, body)
		assert.Equal(t, http.StatusOK, status, path)
		status, answer := fetch(t, guests+path, body, headers...)
		assert.Equal(t, http.StatusForbidden, status, path)
		assert.Contains(t, answer, "only submit jobs and follow your own")
	}
}

func TestAProxysRequestIsNotTheOwners(t *testing.T) {
	url := start(t, service.Options{}).service.URL()
	assertOwnersOnly(t, url, url, "X-Forwarded-For", "192.0.2.1")
	status, _ := fetch(t, start(t, service.Options{Token: token}).service.URL()+"/metrics", "", "X-Forwarded-For", "192.0.2.1", "Authorization", "Bearer "+token)
	assert.Equal(t, http.StatusOK, status)
}

func TestAnotherUserWithTheTokenSeesAll(t *testing.T) {
	r := start(t, service.Options{Token: token})
	other := dial(t, "http://"+asUser(t, 60001, r.service.URL()), client.Options{Token: token})
	id := r.prove(product, doubling(1)).Id
	assert.Equal(t, []string{id}, other.list(true, 0))
}

func TestAServiceOfAPlainUserTrustsThatUserAndRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can start another user's process")
	}
	dir := must(os.MkdirTemp("", "provegraph"))(t)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chown(dir, 60001, 60001))
	require.NoError(t, os.Chown(write(t, dir, product+".zkey", read(t, fixture.Multiplier.Key())), 60001, 60001))
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	url := launchAs(t, &syscall.Credential{Uid: 60001, Gid: 60001}, "provegraph", "serve", "--keys", ".", "--data", "data", "--listen", "127.0.0.1:0").url()
	other := "http://" + asUser(t, 60002, url)
	assertOwnersOnly(t, url, other)
	assertOwnersOnly(t, "http://"+asUser(t, 60001, url), other)
}

func TestCurioAsAnotherUser(t *testing.T) {
	window, g, ctx := newCurio(t, sector.Window, "2KiB"), newGate(), t.Context()
	r := start(t, service.Options{Params: window.params, Config: g.config(), Token: token, Cuzk: service.Cuzk{Listen: "127.0.0.1:0"}})
	owner, guest := window.of(t, r), window.at(t, asUser(t, 60001, r.service.CuzkAddress()))
	must(owner.SubmitProof(ctx, owner.request("shared", 1)))(t)
	for _, name := range []string{"shared", r.list(false, 0)[0]} {
		_, err := guest.AwaitProof(ctx, &cuzkv1.AwaitProofRequest{JobId: name})
		assertCode(t, err, connect.CodeNotFound, "no such job")
		must(guest.CancelProof(ctx, &cuzkv1.CancelProofRequest{JobId: name}))(t)
	}
	assert.Empty(t, must(guest.GetStatus(ctx, new(cuzkv1.GetStatusRequest)))(t).Queues)
	assert.Equal(t, "shared", must(guest.SubmitProof(ctx, guest.request("shared", 2)))(t).JobId)
	status := must(guest.GetStatus(ctx, new(cuzkv1.GetStatusRequest)))(t)
	assert.EqualValues(t, 1, status.Queues[0].Pending+status.Queues[0].InProgress)
	assert.Empty(t, status.Gpus)

	g.open()
	owner.assertProves(must(owner.AwaitProof(ctx, &cuzkv1.AwaitProofRequest{JobId: "shared"}))(t), 1)
	for _, result := range []*cuzkv1.AwaitProofResponse{guest.prove(guest.request("shared", 2)), must(guest.AwaitProof(ctx, &cuzkv1.AwaitProofRequest{JobId: "shared"}))(t)} {
		guest.assertProves(result, 2)
		assert.Zero(t, result.GpuComputeMs+result.SynthesisMs+result.QueueWaitMs)
	}
	_, errMetrics := guest.GetMetrics(ctx, new(cuzkv1.GetMetricsRequest))
	_, errPreload := guest.PreloadSRS(ctx, &cuzkv1.PreloadSrsRequest{CircuitId: "wpost-2k"})
	_, errEvict := guest.EvictSRS(ctx, &cuzkv1.EvictSrsRequest{CircuitId: "wpost-2k"})
	for _, err := range []error{errMetrics, errPreload, errEvict} {
		assertCode(t, err, connect.CodePermissionDenied, "only submit jobs")
	}
}
