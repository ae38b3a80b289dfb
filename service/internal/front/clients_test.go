package front

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/service/internal/telemetry"
)

func TestOnlyListedClientsComeIn(t *testing.T) {
	guard := Guard{Rate: 100, Metrics: telemetry.NewMetrics(), Clients: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/28"), netip.MustParsePrefix("2001:db8::1/128")}}
	handler := guard.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for remote, want := range map[string]int{
		"192.0.2.7:1": http.StatusOK, "[::ffff:192.0.2.7]:1": http.StatusOK, "[2001:db8::1]:1": http.StatusOK, "127.0.0.1:1": http.StatusOK,
		"192.0.2.16:1": http.StatusForbidden, "[2001:db8::2]:1": http.StatusForbidden, "": http.StatusForbidden,
	} {
		request, answer := httptest.NewRequest(http.MethodPost, cuzkv1.ProvingEngineProveProcedure, nil), httptest.NewRecorder()
		request.RemoteAddr = remote
		handler.ServeHTTP(answer, request)
		assert.Equal(t, want, answer.Code, remote)
	}
}
