//go:build linux

package service_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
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

func TestAWorkerTakesAsManySmallProofsAsBatchWould(t *testing.T) {
	const window = 12 * 64 // batches of the largest size
	card, g := standin.New(t, standin.Config{Memory: 2 << 30}), newGate()
	config := g.config()
	config.Device, config.Driver = "cuda", card.Path
	config.Stages["hindrance"] = pipelines.Stage{Workers: 2 * window, Options: map[string]any{"gate": g.name}}
	r := start(t, service.Options{Config: config, Preload: []string{product}})
	var ids []string
	for range 4 {
		ids = append(ids, r.submit(to(product), slices.Repeat([]client.Input{doubling(1)}, window/3)...))
	}
	g.awaitHolding(t, window)
	assert.Never(t, func() bool { return g.holding.Load() != window }, 300*time.Millisecond, 10*time.Millisecond)
	for _, id := range ids {
		must(r.API().Cancel(t.Context(), &api.JobRequest{Id: id}))(t)
	}
}

func TestAWorkerTakesEnoughPoRepsToShareAPassOverTheirKey(t *testing.T) {
	const usual, sharing = 4, 10
	porep, card, g := newCurio(t, sector.PoRep, "2KiB"), standin.New(t, standin.Config{Memory: 4 << 30}), newGate()
	config := g.config()
	config.Device, config.Driver = "cuda", card.Path
	config.Stages["hindrance"] = pipelines.Stage{Workers: 2 * sharing, Options: map[string]any{"gate": g.name}}
	r := start(t, service.Options{Config: config, Params: porep.params, Cuzk: service.Cuzk{Listen: "127.0.0.1:0"}})
	c := porep.of(t, r)
	for seed := range uint64(2 * sharing) {
		must(c.SubmitProof(t.Context(), c.request(fmt.Sprint("porep-", seed), 1+seed)))(t)
	}
	g.awaitHolding(t, usual+sharing)
	assert.Never(t, func() bool { return g.holding.Load() != usual+sharing }, 300*time.Millisecond, 10*time.Millisecond)
}
