//go:build linux

package service_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/client"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

var labelled = make(chan stage.Labels, 8)

// registerObserver adds a stage that reports each partition's labels, and checks nothing.
var registerObserver = sync.OnceValue(func() error {
	return stage.Register(stage.Define("observer", "reports labels", stage.NoOptions{},
		func(stage.NoOptions) (stage.Stage[stages.Result, stages.Result], error) {
			return stage.Func(func(ctx context.Context, _ stage.Item, r stages.Result) (stages.Result, error) {
				labelled <- stage.LabelsOf(ctx)
				return r, nil
			}), nil
		}))
})

func TestAPlugInInPlaceOfVerify(t *testing.T) {
	require.NoError(t, registerObserver())
	keys := keyDir(t)
	setup, assignment := addGnark(t, keys), addBellman(t, keys)
	write(t, keys, "alias.zkey", read(t, fixture.Multiplier.Key())) // two names for one digest
	r := start(t, service.Options{Keys: keys, Config: pipelines.Config{Stages: map[string]pipelines.Stage{"verify": {Use: "observer"}}}})

	for key, input := range map[string]client.Input{
		product: doubling(1), "alias": doubling(2), "bits": client.Bytes(assignment),
		"square": client.Bytes(encode(t, setup.Witness(t, gnarktest.Root(7)))),
	} {
		t.Run(key, func(t *testing.T) {
			job := r.in(t).prove(key, input, input)
			var seen []stage.Labels
			for len(labelled) > 0 {
				seen = append(seen, <-labelled)
			}
			assert.ElementsMatch(t, []stage.Labels{{Job: job.Id, Key: key, Input: "0"}, {Job: job.Id, Key: key, Input: "1"}}, seen)
			require.Len(t, job.Proofs, 2)
			assert.Equal(t, key == "square", job.Proofs[0].Verified, "only gnark's prover checks a proof that no stage has")
		})
	}
}
