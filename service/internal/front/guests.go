package front

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"

	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/peer"
	"github.com/provegraph/provegraph/service/internal/queue"
)

// A guest is a caller who has shown no credentials, and is neither the service's own user nor root.
// Its name is its user id or one of these. They are stored with its jobs.
const unknownGuest, proxiedGuest = "unknown", "proxied"

// guestKey has the caller's name if it is a guest, and is empty if the caller is trusted as a user of this machine.
type guestKey struct{}

func guestOf(ctx context.Context) string {
	name, _ := ctx.Value(guestKey{}).(string)
	return name
}

// Identify is the [http.Server.ConnContext] of a listener that asks for no credentials. It
// leaves callers on other machines to [Guard.Clients].
func Identify(ctx context.Context, conn net.Conn) context.Context {
	remote, isTCP := conn.RemoteAddr().(*net.TCPAddr)
	if !isTCP {
		return ctx // only the owner can open a Unix socket
	}
	local, name := conn.LocalAddr().(*net.TCPAddr), unknownGuest
	switch user, err := peer.User(local, remote); {
	case err == nil && (user == 0 || user == os.Geteuid()):
		name = ""
	case err == nil:
		name = strconv.Itoa(user)
	case inputfile.IsShortage(err):
		_ = conn.Close() // the caller tries again, and is not taken for someone else meanwhile
	case !remote.IP.IsLoopback() && !remote.IP.Equal(local.IP):
		return ctx
	}
	return context.WithValue(ctx, guestKey{}, name)
}

// withProxy makes a guest of a request that the owner's or root's proxy has passed on for someone else.
func withProxy(r *http.Request) *http.Request {
	has := func(header string) bool { return r.Header.Get(header) != "" }
	if r.Context().Value(guestKey{}) == "" && slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"}, has) {
		return r.WithContext(context.WithValue(r.Context(), guestKey{}, proxiedGuest))
	}
	return r
}

var guestMethods = append([]string{
	api.ProverServiceSubmitStreamProcedure, api.ProverServiceProveStreamProcedure, api.ProverServiceAwaitProcedure,
	api.ProverServiceGetJobProcedure, api.ProverServiceCancelProcedure, api.VerifierServiceVerifyProcedure, verifyAlias,
	cuzkv1.ProvingEngineAwaitProofProcedure, cuzkv1.ProvingEngineCancelProofProcedure, cuzkv1.ProvingEngineGetStatusProcedure,
}, wholeUploads...)

var errGuest = errors.New("you may only submit jobs and follow your own: anything else needs the service's token, or a direct connection from its own user on Linux")

func mayFollow(ctx context.Context, r *queue.Record) bool {
	return guestOf(ctx) == "" || guestOf(ctx) == r.Guest
}

// job is [queue.Queue.Get], to which a job that the caller may not follow does not exist.
func (f *Front) job(ctx context.Context, id string) (*queue.Record, error) {
	if !queue.ValidID(id) {
		return nil, errBadID
	}
	r, err := f.Queue.Get(ctx, id)
	if err == nil && !mayFollow(ctx, r) {
		return nil, queue.ErrNotFound
	}
	return r, err
}

// hideTimes removes the stages' times from a guest's job. They tell of the jobs that it shared a batch with or waited for.
func hideTimes(job *api.Job) {
	job.Attempt = nil
	for _, proof := range job.Proofs {
		proof.Worker, proof.Timeline = "", nil
	}
}
