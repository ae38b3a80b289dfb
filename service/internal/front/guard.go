package front

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/telemetry"
)

// StallTime is how long a client may send nothing in the middle of a request.
const StallTime = 30 * time.Second

// A Guard decides who may come in.
type Guard struct {
	// Token, unless empty, must be every request's bearer token.
	Token string
	// OnlyLocalNames refuses a request for any host name but loopback's. Where
	// nothing else is asked of a client, a web page could otherwise make this its own
	// origin by pointing its name at 127.0.0.1.
	OnlyLocalNames bool
	// Clients, unless it is empty, lists the only addresses that may call, beside loopback's.
	Clients []netip.Prefix
	// Rate is the requests a second from one address.
	Rate    float64
	Metrics *telemetry.Metrics

	maxMessage int64 // if it is not the API's
}

// Wrap returns next behind the guard. Health checks and the page's files, which
// tell nothing, need no token.
func (g Guard) Wrap(next http.Handler) http.Handler {
	origins, limits, refusals := http.NewCrossOriginProtection(), newLimiter(g.Rate), connect.NewErrorWriter()
	token := sha256.Sum256([]byte(g.Token))
	check := func(r *http.Request) (connect.Code, error) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		sum := sha256.Sum256([]byte(given))
		switch {
		case !g.allows(r.RemoteAddr):
			return connect.CodePermissionDenied, errors.New("this address is not among the clients that the service allows")
		case g.OnlyLocalNames && !isLocalName(r.Host):
			return connect.CodePermissionDenied, errors.New("without a token, the service answers only to localhost and loopback addresses")
		case origins.Check(r) != nil:
			return connect.CodePermissionDenied, errors.New("a page of another origin may not call the service")
		case r.URL.Path == "/healthz" || r.URL.Path == "/readyz":
		case !limits.allow(r.RemoteAddr, guestOf(r.Context())):
			return connect.CodeResourceExhausted, fmt.Errorf("this address is over its limit of %v requests a second", g.Rate)
		case isPage(r):
		case g.Token != "" && (!strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(sum[:], token[:]) != 1):
			return connect.CodeUnauthenticated, errors.New("the token is missing or wrong")
		case guestOf(r.Context()) != "" && !slices.Contains(guestMethods, r.URL.Path):
			return connect.CodePermissionDenied, errGuest
		case !isStream(r) && !isCuzk(r) && r.ContentLength > maxMessage:
			return connect.CodeInvalidArgument, fmt.Errorf("the request is over the limit of %s: use SubmitStream", units.Bytes(maxMessage))
		}
		return 0, nil
	}
	uploads := &intake{maxBytes: 8 * cmp.Or(g.maxMessage, maxMessage), uploads: map[*upload]struct{}{}}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		r = withProxy(r)
		code, err := check(r)
		in := &body{ReadCloser: r.Body, control: http.NewResponseController(w), hasInputs: isStream(r) || slices.Contains(wholeUploads, r.URL.Path)}
		if err == nil && r.ContentLength != 0 && (in.hasInputs || r.ContentLength < 0 || r.ContentLength > 64<<10) {
			if in.upload, err = uploads.admit(func() { _ = in.control.SetReadDeadline(time.Now()) }); err != nil {
				code, err = connect.CodeResourceExhausted, errors.Unwrap(err)
			}
			defer in.upload.end()
		}
		if err != nil {
			g.Metrics.Refused(code.String())
			if r.ProtoMajor == 1 {
				h.Set("Connection", "close") // or the server would read the body before it answers
			}
			_ = refusals.Write(w, r, connect.NewError(code, err)) // the client has gone
			return
		}
		guarded := r.WithContext(context.WithValue(r.Context(), uploadKey{}, in.upload))
		guarded.Body = in
		if !isStream(r) && !isCuzk(r) { // cuzk's handler has a larger limit of its own
			const framing = 5
			guarded.Body = http.MaxBytesReader(w, guarded.Body, maxMessage+framing)
		}
		next.ServeHTTP(w, guarded)
	})
}

// wholeUploads are the methods whose inputs come in one message.
var wholeUploads = []string{
	api.ProverServiceSubmitProcedure, api.ProverServiceProveProcedure, cuzkv1.ProvingEngineSubmitProofProcedure, cuzkv1.ProvingEngineProveProcedure,
}

func (g Guard) allows(remote string) bool {
	client, _ := netip.ParseAddrPort(remote) // no prefix contains the zero address
	address := client.Addr().Unmap().WithZone("")
	return len(g.Clients) == 0 || address.IsLoopback() || slices.ContainsFunc(g.Clients, func(p netip.Prefix) bool { return p.Contains(address) })
}

func isCuzk(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/"+cuzkv1.ProvingEngineName+"/")
}

func isStream(r *http.Request) bool {
	return r.URL.Path == api.ProverServiceSubmitStreamProcedure || r.URL.Path == api.ProverServiceProveStreamProcedure
}

func isLocalName(hostPort string) bool {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// body gives each read, and not the whole of a large upload, a deadline.
type body struct {
	io.ReadCloser
	control   *http.ResponseController
	upload    *upload
	hasInputs bool // its handler ends the upload, once the inputs are stored
	err       error
}

func (b *body) Read(p []byte) (n int, _ error) {
	if b.err == nil {
		_ = b.control.SetReadDeadline(time.Now().Add(StallTime)) // both of the server's protocols have it
		if n, b.err = b.upload.read(func() (int, error) { return b.ReadCloser.Read(p) }); b.err == nil || b.err == io.EOF {
			_ = b.control.SetReadDeadline(time.Time{})
		}
		if b.err != nil && !b.hasInputs {
			b.upload.end()
		}
	}
	return n, b.err
}
