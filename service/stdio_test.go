package service_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/service"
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
		err := service.ServeStdio(t.Context(), service.StdioOptions{}, strings.NewReader(requests), &out)
		if assert.ErrorAs(t, err, new(*groth16.InputError), requests) {
			assert.NotContains(t, err.Error(), "s3cret")
		}
		assert.Equal(t, want, out.String(), requests)
	}
	assert.NoError(t, service.ServeStdio(t.Context(), service.StdioOptions{}, strings.NewReader(`{"id": 7, "method": "cancel"}`+"\n"), nil))
}
