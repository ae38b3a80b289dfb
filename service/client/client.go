// Package client calls a proving service.
//
//	c, err := client.New("http://127.0.0.1:7416", client.Options{})
//	defer c.Close()
//	job, err := c.Prove(ctx, &api.SubmitRequest{Key: "circuit"}, client.File("witness.wtns"))
//	fmt.Println(job.Proofs[0].ProofJson)
//
// Errors from the service are [*connect.Error]s, apart from a [*JobError]. Each
// call continues the trace of its context.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"connectrpc.com/connect"
	"go.opentelemetry.io/otel/propagation"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/pemfile"
	"github.com/provegraph/provegraph/service/internal/wait"
)

// Options are the settings of a [Client]. The zero value suits a service on loopback.
type Options struct {
	Token string // which is never sent to an http URL beyond loopback
	// CA is the PEM file to check the service with, in place of the system's. Cert
	// and Key are those of a client certificate.
	CA, Cert, Key string
	// Retry is how long [Client.Submit], [Client.Await] and [Client.Prove] go on
	// after a failure that is [Retryable]. They never make a job twice.
	Retry time.Duration
}

// A Client is safe for concurrent use.
type Client struct {
	api       api.ProverServiceClient
	verifier  api.VerifierServiceClient
	transport *http.Transport
	retry     time.Duration
}

// New returns a client of the service at an http, https or unix: URL. It connects
// only when it is used.
func New(server string, o Options) (*Client, error) {
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext,
		TLSHandshakeTimeout: dialer.Timeout, MaxIdleConnsPerHost: 1024, IdleConnTimeout: time.Minute,
		WriteBufferSize: 64 << 10, // one system call for each of the transport's chunks
	}
	if path, ok := strings.CutPrefix(server, "unix:"); ok {
		server = "http://localhost"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return dialer.DialContext(ctx, "unix", path) }
	}
	u, err := url.Parse(server)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the service's URL must be http://HOST:PORT, https://HOST:PORT or unix:PATH")
	}
	if u.Scheme != "https" && o.CA+o.Cert+o.Key != "" {
		return nil, errors.New("certificates need an https URL")
	}
	if host := u.Hostname(); u.Scheme == "http" && o.Token != "" && !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
		return nil, errors.New("beyond loopback a token needs an https URL, or it would cross the network in the clear")
	}
	if transport.TLSClientConfig, err = o.tls(); err != nil {
		return nil, err
	}
	via := caller{transport, o.Token}
	return &Client{api.NewProverServiceClient(via, server), api.NewVerifierServiceClient(via, server), transport, o.Retry}, nil
}

func (o Options) tls() (config *tls.Config, err error) {
	config = new(tls.Config)
	if o.CA != "" {
		if config.RootCAs, err = pemfile.Pool(o.CA); err != nil {
			return nil, err
		}
	}
	if o.Cert != "" || o.Key != "" {
		certificate, err := tls.LoadX509KeyPair(o.Cert, o.Key)
		if err != nil {
			return nil, fmt.Errorf("the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// caller adds the token and the trace. It follows no redirect, which would take both elsewhere.
type caller struct {
	transport http.RoundTripper
	token     string
}

var errNeedsTLS = errors.New("the service speaks TLS: its URL starts with https://")

func (c caller) Do(r *http.Request) (*http.Response, error) {
	response, err := c.exchange(r)
	if errors.Is(err, errNeedsTLS) {
		err = connect.NewError(connect.CodeInvalidArgument, err)
	} else if e, ok := errors.AsType[tls.RecordHeaderError](err); ok && string(e.RecordHeader[:]) == "HTTP/" {
		err = connect.NewError(connect.CodeInvalidArgument, errors.New("the service does not speak TLS: its URL starts with http://"))
	} else if err != nil && !errors.Is(err, io.EOF) && r.Context().Err() == nil {
		err = connect.NewError(connect.CodeUnavailable, err) // connect would take a reset for a cancellation
	}
	return response, err
}

func (c caller) exchange(r *http.Request) (*http.Response, error) {
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	propagation.TraceContext{}.Inject(r.Context(), propagation.HeaderCarrier(r.Header))
	response, err := c.transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	// Every answer is one message, and may come in the middle of an upload. Reading
	// it here ends that upload, before the service breaks the connection.
	answer, err := io.ReadAll(response.Body)
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusBadRequest && bytes.HasPrefix(answer, []byte("Client sent an HTTP request to an HTTPS server")) {
		return nil, errNeedsTLS
	}
	response.Body = io.NopCloser(bytes.NewReader(answer))
	return response, nil
}

// API gives every method of the service as it is, without retries: among them
// GetJob, Cancel, ListJobs, Status, ListKeys, PreloadKey and EvictKey.
func (c *Client) API() api.ProverServiceClient { return c.api }

// Verify has the service check a proof, without retries. A wrong proof is an answer and not an error.
func (c *Client) Verify(ctx context.Context, request *api.VerifyRequest) (*api.VerifyResponse, error) {
	return c.verifier.Verify(ctx, request)
}

// Close drops the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// A JobError is for a job that failed or was cancelled.
type JobError struct{ Job *api.Job }

func (e *JobError) Error() string {
	if e.Job.State == api.State_STATE_CANCELLED {
		return fmt.Sprintf("job %s was cancelled", e.Job.Id)
	}
	return fmt.Sprintf("job %s failed: %s", e.Job.Id, e.Job.Message)
}

// Retryable reports whether a call may succeed if it is made again: the service
// is full, over a rate limit, stopping or out of reach.
func Retryable(err error) bool {
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "remote error" || errors.As(err, new(*tls.CertificateVerificationError)) {
		return false // one end does not trust the other
	}
	code := connect.CodeOf(err)
	return code == connect.CodeUnavailable || code == connect.CodeResourceExhausted
}

// Await blocks until a job has ended, and returns it if it succeeded.
func (c *Client) Await(ctx context.Context, id string) (*api.Job, error) {
	return outcome(c.retrying(ctx, func() (*api.JobResponse, error) { return c.api.Await(ctx, &api.JobRequest{Id: id}) }))
}

func outcome(job *api.Job, err error) (*api.Job, error) {
	if err == nil && job.State != api.State_STATE_SUCCEEDED {
		return nil, &JobError{job}
	}
	return job, err
}

func (c *Client) retrying(ctx context.Context, call func() (*api.JobResponse, error)) (*api.Job, error) {
	const shortest, longest = 50 * time.Millisecond, 2 * time.Second
	var giveUp time.Time
	for pause := shortest; ; pause = min(2*pause, longest) {
		start := time.Now()
		response, err := call()
		if err == nil && response.Job == nil {
			return nil, errors.New("the service's answer has no job")
		} else if err == nil {
			return response.Job, nil
		}
		if giveUp.IsZero() || time.Since(start) > max(c.retry, time.Minute) { // a long wait that broke off is a new failure
			giveUp, pause = time.Now().Add(c.retry), shortest
		}
		if !Retryable(err) || !time.Now().Before(giveUp) {
			return nil, err
		}
		if !wait.Sleep(ctx, pause/2+rand.N(pause/2)) {
			return nil, err
		}
	}
}
