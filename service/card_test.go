//go:build linux

package service_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/client"
)

func TestLostCard(t *testing.T) {
	const launchFailed = 719
	card, keys, data := standin.New(t, standin.Config{}), keyDir(t), t.TempDir()
	onCard := pipelines.Config{Device: "cuda", Driver: card.Path, Resources: pipelines.Resources{VRAMMargin: pipelines.MiB}}
	s, err := service.Start(t.Context(), defaults(t, service.Options{Keys: keys, Data: data, Config: onCard, Preload: []string{"*"}}))
	require.NoError(t, err)

	card.Lose("cuLaunchKernel", 1, launchFailed)
	id := dial(t, s.URL(), client.Options{}).submit(to(product), doubling(4))
	require.ErrorIs(t, <-s.Failure(), cuda.ErrLost)
	status, _ := fetch(t, s.URL()+"/readyz", "")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	require.ErrorIs(t, s.Shutdown(t.Context()), cuda.ErrLost)

	assertDoubles(t, start(t, service.Options{Keys: keys, Data: data}).await(id), 4)
}
