//go:build linux

package service_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

const token = "a-token-for-these-tests"

// certificate writes one for 127.0.0.1 that is its own authority, and its key.
func certificate(t *testing.T) (cert, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	save := func(kind string, der []byte) string {
		return write(t, t.TempDir(), "file.pem", pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return save("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, public, private))(t)),
		save("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private))(t))
}

func TestBeyondLoopbackNeedsCredentials(t *testing.T) {
	cert, key := certificate(t)
	for _, o := range []service.Options{{Listen: ":0"}, {Listen: "0.0.0.0:0"}, {Listen: "[::]:0", TLS: service.TLS{Cert: cert, Key: key}}} {
		o = defaults(t, o)
		o.Logger = slog.New(slog.DiscardHandler)
		_, err := service.Start(t.Context(), o)
		assert.ErrorContains(t, err, "needs a token or client certificates")
	}
}

func TestBeyondLoopbackNeedsTLSOrAProxy(t *testing.T) {
	// The port is taken, so that the service never listens beyond loopback.
	taken := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { require.NoError(t, taken.Close()) }()
	o := defaults(t, service.Options{Listen: fmt.Sprint("0.0.0.0:", taken.Addr().(*net.TCPAddr).Port), Token: "0123456789abcdef"})
	o.Logger = slog.New(slog.DiscardHandler)
	_, err := service.Start(t.Context(), o)
	assert.ErrorContains(t, err, "--behind-tls-proxy")
	if runtime.GOOS == "linux" { // other systems would let it share the port
		o.BehindTLSProxy = true
		_, err = service.Start(t.Context(), o)
		assert.ErrorIs(t, err, syscall.EADDRINUSE)
	}
}

func TestToken(t *testing.T) {
	r := start(t, service.Options{Token: token})
	id := r.prove(product, doubling(1)).Id
	for _, wrong := range []string{"", token[:len(token)-1], token + "x"} {
		stranger := dial(t, r.service.URL(), client.Options{Token: wrong})
		_, err := stranger.Submit(t.Context(), to(product), client.Bytes(padded(wtns(1, 1, 1), 8<<20)))
		assertCode(t, err, connect.CodeUnauthenticated, "token")
		_, err = stranger.Await(t.Context(), id)
		assertCode(t, err, connect.CodeUnauthenticated, "token")
	}
	for path, want := range map[string]int{"/metrics": 401, "/healthz": 200, "/readyz": 200, "/": 200} {
		status, _ := fetch(t, r.service.URL()+path, "")
		assert.Equal(t, want, status, path)
	}
	status, _ := fetch(t, r.service.URL()+"/metrics", "", "Authorization", "Bearer "+token, "Host", "prover.example")
	assert.Equal(t, 200, status)
	assert.NotContains(t, r.log.String(), token)
	_, err := dial(t, strings.Replace(r.service.URL(), "http", "https", 1), client.Options{}).API().Status(t.Context(), new(api.StatusRequest))
	assertCode(t, err, connect.CodeInvalidArgument, "starts with http://")
}

func TestATokenDoesNotCrossTheNetworkInTheClear(t *testing.T) {
	for url, allowed := range map[string]bool{
		"http://LOCALHOST:1": true, "http://[::1]:1": true, "unix:socket": true, "https://prover.example": true,
		"http://prover.example": false, "http://127.0.0.1.example": false, "http://localhost@prover.example": false,
	} {
		_, err := client.New(url, client.Options{Token: token}) // which connects to nothing
		assert.Equal(t, allowed, err == nil, url)
	}
}

func TestClientCertificates(t *testing.T) {
	serverCert, serverKey := certificate(t)
	cert, key := certificate(t)
	otherCert, otherKey := certificate(t)
	url := start(t, service.Options{TLS: service.TLS{Cert: serverCert, Key: serverKey, ClientCA: cert}}).service.URL()
	member := dial(t, url, client.Options{CA: serverCert, Cert: cert, Key: key})
	assertDoubles(t, member.prove(product, doubling(1)), 1)
	for _, o := range []client.Options{{CA: serverCert}, {CA: serverCert, Cert: otherCert, Key: otherKey}} {
		_, err := dial(t, url, o).Submit(t.Context(), to(product), doubling(2))
		assert.Error(t, err)
	}
	_, err := dial(t, url, client.Options{CA: otherCert, Cert: cert, Key: key}).API().Status(t.Context(), new(api.StatusRequest))
	assert.ErrorContains(t, err, "unknown authority")
	assert.False(t, client.Retryable(err))
	_, err = dial(t, strings.Replace(url, "https", "http", 1), client.Options{}).API().Status(t.Context(), new(api.StatusRequest))
	assertCode(t, err, connect.CodeInvalidArgument, "starts with https://")
	assert.Len(t, member.list(true, 0), 1)
	assert.Empty(t, member.list(false, 0))
}

func TestOtherOrigins(t *testing.T) {
	r := start(t, service.Options{})
	url, job := r.service.URL(), `{"key": "product", "inputs": [{"json": "{\"a\": 1, \"b\": 1}"}]}`
	for _, headers := range [][]string{
		{"Origin", "https://elsewhere.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"},
		{"Host", "rebound.example", "Origin", "http://rebound.example", "Sec-Fetch-Site", "same-origin"},
	} {
		for _, method := range []string{api.ProverServiceSubmitProcedure, api.ProverServiceListJobsProcedure} {
			status, _ := fetch(t, url+method, job, headers...)
			assert.Equal(t, 403, status, headers)
		}
	}
	assert.Zero(t, r.status().Unfinished+r.status().Results)
	status, _ := fetch(t, url+api.ProverServiceSubmitProcedure, job, "Origin", url, "Sec-Fetch-Site", "same-origin")
	assert.Equal(t, 200, status)
}

func TestKeyNamesStayInTheDirectory(t *testing.T) {
	outer := t.TempDir()
	keys := filepath.Join(outer, "keys")
	require.NoError(t, os.MkdirAll(filepath.Join(keys, "sub"), 0o700))
	for _, name := range []string{"outside.zkey", "keys.zkey", "keys/sub/inner.zkey", "keys/.hidden.zkey"} {
		write(t, outer, name, read(t, fixture.Multiplier.Key()))
	}
	r := start(t, service.Options{Keys: keys})
	for _, name := range []string{"../outside", filepath.Join(outer, "outside"), `..\outside`, "sub/inner", ".hidden", "", ".", "..", "a\x00b", strings.Repeat("k", 300)} {
		_, err := r.Submit(t.Context(), to(name), doubling(1))
		assertCode(t, err, connect.CodeInvalidArgument, "a key's name")
		_, err = r.API().PreloadKey(t.Context(), &api.KeyRequest{Key: name})
		assertCode(t, err, connect.CodeInvalidArgument, "a key's name")
	}
}

func TestRateLimit(t *testing.T) {
	r := start(t, service.Options{Rate: 0.001})
	r.status()
	_, err := r.Submit(t.Context(), to(product), doubling(1))
	assertCode(t, err, connect.CodeResourceExhausted, "limit of 0.001 requests a second")
	status, _ := fetch(t, r.service.URL()+"/healthz", "")
	assert.Equal(t, 200, status)
}

func TestFilesArePrivate(t *testing.T) {
	g, data := newGate(), t.TempDir()
	socket := filepath.Join(data, "socket")
	stale := must(net.ListenUnix("unix", &net.UnixAddr{Name: socket}))(t)
	stale.SetUnlinkOnClose(false)
	require.NoError(t, stale.Close())

	r := start(t, service.Options{Data: data, Listen: "unix:" + socket, Config: g.config()})
	id := r.submit(to(product), large(1))
	assert.Len(t, r.stored("inputs/*"), 2)
	require.NoError(t, filepath.WalkDir(data, func(path string, entry fs.DirEntry, err error) error {
		if info, infoErr := entry.Info(); path != data && infoErr == nil {
			assert.Zero(t, info.Mode().Perm()&0o077, path)
		}
		return err
	}))
	g.open()
	assertDoubles(t, r.await(id), 1)
}
