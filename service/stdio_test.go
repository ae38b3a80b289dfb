package service_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/stages/calculator"
)

func TestStdioRefusesUnreadableRequests(t *testing.T) {
	const notBase64 = `{"id":7,"fault":"input","message":"data is not a string in base64"}` + "\n"
	for requests, want := range map[string]string{
		`{"data": "s3cret!", "method": "prove", "id": 7}`:                               notBase64,
		`{"id": 7, "method": "store", "data": 5} {"id": 7, "method": "x", "data": "!"}`: notBase64 + notBase64,
		`{"id": 7, "method": "prove", "key": 5}`:                                        `{"id":7,"fault":"input","message":"key is not a string"}` + "\n",
		`{"id": 7, "method": "proof"}`:                                                  `{"id":7,"fault":"input","message":"there is no method \"proof\""}` + "\n",
		`{"id": 7, "method": "prove", "data": "s3cret`:                                  "",
		`{"id": "s3cret", "method": "prove"}`:                                           "",
		`{"method": "prove"}`:                                                           "",
		`s3cret`:                                                                        "",
		`null`:                                                                          "",
	} {
		var out strings.Builder
		err := service.ServeStdio(t.Context(), service.Options{}, calculator.Options{}, strings.NewReader(requests), &out)
		if assert.ErrorAs(t, err, new(*groth16.InputError), requests) {
			assert.NotContains(t, err.Error(), "s3cret")
		}
		assert.Equal(t, want, out.String(), requests)
	}
	assert.NoError(t, service.ServeStdio(t.Context(), service.Options{}, calculator.Options{}, strings.NewReader(`{"id": 7, "method": "cancel"}`+"\n"), nil))
}

// stuckWriter passes on each response, and then holds its writer until it is released.
type stuckWriter struct {
	responses chan string
	release   chan struct{}
}

func (w stuckWriter) Write(p []byte) (int, error) {
	w.responses <- string(p)
	<-w.release
	return len(p), nil
}

func TestStdioTakesAnIDAgainAfterItsResponse(t *testing.T) {
	in, requests := io.Pipe()
	out, ended := stuckWriter{make(chan string, 3), make(chan struct{})}, make(chan error)
	options := service.Options{Config: pipelines.Config{Device: "cpu"}}
	go func() { ended <- service.ServeStdio(t.Context(), options, calculator.Options{}, in, out) }()
	_, _ = fmt.Fprintln(requests, `{"id": 1, "method": "store"}`)
	<-out.responses
	_, _ = fmt.Fprintf(requests, `{"id": 1, "method": "prove", "key": %q, "path": %q}`, fixture.Chain.Key(), fixture.Chain.Witness())
	_, _ = fmt.Fprintln(requests, `{"id": 2, "method": "cancel"}`) // which is read once the proof has begun
	close(out.release)
	select {
	case response := <-out.responses:
		assert.Contains(t, response, "proofJson")
	case <-time.After(time.Minute):
		t.Error("the second request got no response")
	}
	assert.NoError(t, errors.Join(requests.Close(), <-ended))
}
