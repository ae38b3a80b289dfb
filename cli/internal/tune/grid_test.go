package tune_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cli/internal/bench"
	"github.com/provegraph/provegraph/cli/internal/tune"
	"github.com/provegraph/provegraph/curve"
	files "github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/family/circom"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// machine times real proofs of a generated circuit, on the device that PROVEGRAPH_DEVICE names.
type machine struct {
	*testing.B
	work *bench.Tuning
}

func newMachine(b *testing.B, logSize int) machine {
	circuit, err := workload.NewCircuit(curve.BN254, logSize, 0.5)
	require.NoError(b, err)
	key, err := files.Setup(circuit.System)
	require.NoError(b, err)
	dir := b.TempDir()
	save := func(name string, write func(*bytes.Buffer) error) string {
		var data bytes.Buffer
		require.NoError(b, write(&data))
		require.NoError(b, os.WriteFile(filepath.Join(dir, name), data.Bytes(), 0o600))
		return filepath.Join(dir, name)
	}
	path := save("circuit.zkey", func(w *bytes.Buffer) error { return files.WriteKey(w, key) })
	work := &bench.Tuning{NewKey: func() family.Key { return circom.Family{}.Key(path) }, Slice: 300 * time.Millisecond}
	b.Cleanup(func() { require.NoError(b, work.Close()) })
	witness := make([]curve.Scalar, key.Variables)
	for seed := range workload.Stream(4) {
		circuit.Witness(witness, seed)
		path := save(fmt.Sprint(seed, ".wtns"), func(w *bytes.Buffer) error { return files.WriteWitness(w, key.Curve, witness) })
		work.Inputs = append(work.Inputs, family.Input{Path: path})
	}
	return machine{b, work}
}

func load(set ...string) (pipelines.Config, error) {
	return pipelines.Load(pipelines.Sources{Environ: os.Environ(), Set: set})
}

func (m machine) tune(set ...string) *tune.Report {
	start, err := load(set...)
	require.NoError(m, err)
	space := tune.Space{Cores: runtime.GOMAXPROCS(0), Load: func(name string) (pipelines.Config, error) {
		return load(append(slices.Clone(set), "pipeline="+name)...)
	}}
	status, cards, err := m.work.Describe(m.Context(), start)
	require.NoError(m, err)
	space.Cards, space.BatchSize = cards, status.BatchSize
	m.work.Deadline = time.Now().Add(time.Minute)
	report, err := tune.Search(m.Context(), m.work, space, start)
	require.NoError(m, err)
	m.Logf("from %.1f to %.1f proofs a second with %q", report.Before, report.After, report.Changes)
	return report
}

// candidate is a configuration with the sum of its rates.
type candidate struct {
	name   string
	config pipelines.Config
	total  float64
}

// race times each candidate so often, in turn, and sorts the fastest first.
func (m machine) race(candidates []candidate, runs int) {
	for run := range runs {
		for i := range candidates {
			rate, err := m.work.Rate(m.Context(), candidates[i].config)
			require.NoError(m, err, candidates[i].name)
			if run == 0 {
				candidates[i].total = 0
			}
			candidates[i].total += rate
		}
	}
	slices.SortFunc(candidates, func(x, y candidate) int { return cmp.Compare(y.total, x.total) })
}

// grid has every combination. The slots change least often, since that loads the key again.
func (m machine) grid() (all []candidate) {
	for _, slots := range []int{1, 2, 4} {
		for _, pipeline := range slices.DeleteFunc(pipelines.Builtins(), func(name string) bool { return name == "plonk" }) {
			for _, onHost := range []int{1, max(runtime.GOMAXPROCS(0)/2, 2), 2 * runtime.GOMAXPROCS(0)} {
				for _, onDevice := range []int{1, 2, 4} {
					set := []string{"pipeline=" + pipeline, fmt.Sprint("resources.gpu-slots=", slots)}
					for name, workers := range map[string]int{
						"synthesize": onHost, "assemble": onHost, "verify": onHost,
						"prestage-upload": onDevice, "ntt": onDevice, "h-msm": onDevice, "split-msm": onDevice, "tail-msm": onDevice,
					} {
						set = append(set, fmt.Sprintf("stages.%s.workers=%d", name, workers))
					}
					config, err := load(set...)
					require.NoError(m, err)
					all = append(all, candidate{name: fmt.Sprintf("%v, %d workers on the host and %d on the device", set[:2], onHost, onDevice), config: config})
				}
			}
		}
	}
	return all
}

// BenchmarkAgainstAGrid tunes from bad settings, and reports the result's rate as a share of the grid's best.
// The grid's leaders are timed again beside it, since one run favours the lucky. Choose a size with -bench.
func BenchmarkAgainstAGrid(b *testing.B) {
	const leaders, runs = 3, 5
	for _, logSize := range []int{8, 13, 20} {
		b.Run(fmt.Sprint("2^", logSize), func(b *testing.B) {
			m := newMachine(b, logSize)
			for b.Loop() {
				report := m.tune("pipeline=sequential", "resources.gpu-slots=1", "stages.synthesize.workers=1", "stages.verify.workers=1")
				grid := m.grid()
				m.race(grid, 1)
				finalists := append(grid[:leaders], candidate{name: "tuned", config: report.Config})
				m.race(finalists, runs)
				tuned := slices.IndexFunc(finalists, func(c candidate) bool { return c.name == "tuned" })
				for _, c := range finalists {
					b.Logf("%.1f proofs a second: %s", c.total/runs, c.name)
				}
				b.ReportMetric(100*finalists[tuned].total/finalists[0].total, "%best")
			}
		})
	}
}

var registerSlowStage = sync.OnceValue(func() error {
	return stage.Register(stage.Define("wait", "stands for a call to another service", stage.NoOptions{},
		func(stage.NoOptions) (stage.Stage[stages.Partition, stages.Partition], error) {
			return stage.Func(func(_ context.Context, _ stage.Item, p stages.Partition) (stages.Partition, error) {
				time.Sleep(50 * time.Millisecond)
				return p, nil
			}), nil
		}))
})

// BenchmarkWithASlowPlugIn tunes from the defaults, which give a plug-in one worker.
func BenchmarkWithASlowPlugIn(b *testing.B) {
	require.NoError(b, registerSlowStage())
	m := newMachine(b, 8)
	for b.Loop() {
		report := m.tune("stages={wait: {use: wait}, synthesize: {after: [wait]}}")
		b.ReportMetric(report.After/report.Before, "times")
	}
}
