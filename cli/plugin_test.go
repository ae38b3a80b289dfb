//go:build linux

package cli_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// sighting is what a plug-in has learnt of one partition.
type sighting struct {
	stage.Labels
	source stages.Source
}

var sightings = make(chan sighting, 8)

// fetch reports a partition, and stands in for a download if its source is a path.
func fetch(ctx context.Context, _ stage.Item, p stages.Partition) (stages.Partition, error) {
	sightings <- sighting{stage.LabelsOf(ctx), p.Source}
	if _, ok := p.Source.(stages.WitnessFile); ok {
		p.Source = stages.WitnessFile(fixture.Nested.Witness())
	}
	return p, nil
}

var registerPlugIns = sync.OnceValue(func() error {
	before := stage.Define("fetch", "runs before synthesize", stage.NoOptions{},
		func(stage.NoOptions) (stage.Stage[stages.Partition, stages.Partition], error) {
			return stage.Func(fetch), nil
		})
	instead := func(name string) stage.Factory {
		return stage.Define(name, "replaces synthesize", stage.NoOptions{},
			func(stage.NoOptions) (stage.Stage[stages.Partition, stages.Assignment], error) {
				builtIn := stages.Synthesize()
				return stage.Func(func(ctx context.Context, item stage.Item, p stages.Partition) (stages.Assignment, error) {
					p, _ = fetch(ctx, item, p)
					return builtIn.Run(ctx, item, p)
				}, builtIn.(stage.Needer).Needs()...), nil
			})
	}
	return stage.Register(before, instead("synthesize/fetch"), instead("synthesize/declared").WithRole(stage.Source))
})

// forEachPlugIn runs a test with each way of putting a plug-in first in the graph.
// prove runs a command line that must succeed, and returns what the plug-in saw.
func forEachPlugIn(t *testing.T, test func(t *testing.T, prove func(args ...string) []sighting)) {
	require.NoError(t, registerPlugIns())
	t.Setenv("PROVEGRAPH_DEVICE", "cpu")
	for name, settings := range map[string]string{
		"added":                         "{fetch: {use: fetch}, synthesize: {after: [fetch]}}",
		"a replacement":                 "{synthesize: {use: synthesize/fetch}}",
		"a replacement that has a role": "{synthesize: {use: synthesize/declared}}",
	} {
		t.Run(name, func(t *testing.T) {
			test(t, func(args ...string) (seen []sighting) {
				code, _, stderr := run(t.Context(), append(args, "--set=stages="+settings)...)
				for len(sightings) > 0 {
					seen = append(seen, <-sightings)
				}
				require.Zero(t, code, stderr)
				return seen
			})
		})
	}
}

func TestAPlugInGetsItsArgumentUntouched(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("directory", 0o700))
	const c = fixture.Nested
	forEachPlugIn(t, func(t *testing.T, prove func(...string) []sighting) {
		for _, argument := range []string{"store://bucket//a/../witness?version=2", "directory", strings.Repeat("long", 2000)} {
			seen := prove("prove", c.Key(), argument, "proof.json", "public.json")
			require.Len(t, seen, 1)
			assert.Equal(t, stages.WitnessFile(argument), seen[0].source)
			succeed(t, "verify", c.VerifyingKey(), c.Public(), "proof.json")
		}

		seen := prove("batch", c.Key(), "store://bucket/a.wtns", "store://bucket/b.wtns", "--out=out")
		require.Len(t, seen, 2)
		assert.ElementsMatch(t, []stages.WitnessFile{"store://bucket/a.wtns", "store://bucket/b.wtns"}, []stages.Source{seen[0].source, seen[1].source})
		for _, name := range []string{"a", "b"} {
			succeed(t, "verify", c.VerifyingKey(), c.Public(), fmt.Sprintf("out/%s.proof.json", name))
		}
	})
}

func TestEveryCommandLabelsItsJobs(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	require.NoError(t, os.CopyFS(".", os.DirFS(fixture.Nested.Path(""))))
	saveGnark(t, "g.", gnarktest.New(t, curve.BN254, new(gnarktest.Committed)))
	forEachPlugIn(t, func(t *testing.T, prove func(...string) []sighting) {
		ids := map[string]bool{"": true}
		for line, want := range map[string][]string{
			"prove circuit.zkey witness.wtns p q":                {"circuit.zkey witness.wtns"},
			"fullprove input.json circuit.wasm circuit.zkey p q": {"circuit.zkey input.json"},
			"batch circuit.zkey a.wtns b.wtns":                   {"circuit.zkey a.wtns", "circuit.zkey b.wtns"},
			"gnark prove g.r1cs g.pk g.vk g.good p q":            {"g.pk g.good"},
		} {
			var got []string
			for _, s := range prove(strings.Fields(line)...) {
				assert.False(t, ids[s.Job], "%s: the id %q is empty or another job's", line, s.Job)
				ids[s.Job], got = true, append(got, s.Key+" "+s.Input)
			}
			assert.ElementsMatch(t, want, got, line)
		}
	})
}
