package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/tracing/timeline"
)

// Mode says where a PoRep's assignments come from.
type Mode string

// The modes.
const (
	// Ready has two assignments in host memory beforehand, and proves them in
	// turn. They are pinned, unless the graph has no pin stage.
	Ready Mode = "ready"
	// Synthesis computes each partition's own assignment, on one processor each.
	Synthesis Mode = "synthesis"
	// SynthesisOnly does that and proves nothing: the CPU's own pace.
	SynthesisOnly Mode = "synthesis-only"
)

// PoRepOptions select what [PoRep] measures. It makes a run for every
// combination of a mode, a pipeline and a count of workers.
type PoRepOptions struct {
	// Scale is the share of Filecoin's 130 million rows. Zero means all.
	Scale float64 `json:"scale"`
	// Each run has Proofs jobs of Partitions each, Jobs at a time. Zero means 3,
	// 10 and 2.
	Proofs     int `json:"proofs"`
	Partitions int `json:"partitions"`
	Jobs       int `json:"jobs"`
	// Modes defaults to Ready, and Pipelines to Setting.Config.
	Modes     []Mode             `json:"-"`
	Pipelines []pipelines.Config `json:"-"`
	// SynthesisWorkers and each of GPUWorkers replace the pipeline's own counts,
	// unless zero. The latter is for the upload and every stage under the mutex.
	SynthesisWorkers int   `json:"synthesis_workers"`
	GPUWorkers       []int `json:"-"`
	// Timeline, if set, returns the analysis of the spans that Setting.Tracer
	// has had since the last call.
	Timeline func() (*timeline.Report, error) `json:"-"`
}

// PoRep proves a circuit with the shape of Filecoin's proof of replication,
// against a real key, and verifies every partition's proof.
func PoRep(ctx context.Context, s Setting, o PoRepOptions) (_ *PoRepReport, err error) {
	if err := o.complete(s); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadOptions, err)
	}
	circuit, err := workload.NewPoRep(o.Scale)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadOptions, err)
	}
	giveBack, err := setAside(s.Backend, "the key's table", circuit.KeyBytes())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, giveBack()) }()

	start := time.Now()
	provingKey := circuit.Key()
	debug.FreeOSMemory()
	defer debug.SetGCPercent(debug.SetGCPercent(10)) // else garbage may grow as large as the table
	key, err := s.Backend.LoadKey(ctx, provingKey, s.Progress)
	if err != nil {
		return nil, err
	}
	p := &porep{Setting: s, options: o, circuit: circuit, key: &pipelines.Key{Key: key}}
	defer func() { err = errors.Join(err, p.ready.close(), key.Close()) }()
	report := &PoRepReport{
		Device: s.Backend.String(), PoRepOptions: o, Shape: Shape(circuit.Shape()), Key: key.Stats(), KeyTime: time.Since(start),
	}

	for _, mode := range o.Modes {
		for _, config := range o.Pipelines {
			for _, workers := range o.GPUWorkers {
				run, err := p.run(ctx, mode, withWorkers(config, o.SynthesisWorkers, workers))
				if err != nil {
					return nil, fmt.Errorf("%s, %s: %w", mode, config.Pipeline, err)
				}
				report.Runs = append(report.Runs, run)
			}
		}
	}
	report.PeakResident, report.VRAM = peakResident(), vramInUse(s.Backend)
	return report, nil
}

func (o *PoRepOptions) complete(s Setting) error {
	o.Scale, o.Proofs, o.Partitions, o.Jobs = cmp.Or(o.Scale, 1), cmp.Or(o.Proofs, 3), cmp.Or(o.Partitions, 10), cmp.Or(o.Jobs, 2)
	if len(o.Modes) == 0 {
		o.Modes = []Mode{Ready}
	}
	if len(o.Pipelines) == 0 {
		o.Pipelines = []pipelines.Config{s.Config}
	}
	if len(o.GPUWorkers) == 0 {
		o.GPUWorkers = []int{0}
	}
	if min(o.Proofs, o.Partitions, o.Jobs, o.SynthesisWorkers, slices.Min(o.GPUWorkers)) < 0 {
		return errors.New("a count is negative")
	}
	for _, mode := range o.Modes {
		if mode != Ready && mode != Synthesis && mode != SynthesisOnly {
			return fmt.Errorf("mode %q is not %s, %s or %s", mode, Ready, Synthesis, SynthesisOnly)
		}
	}
	return nil
}

// withWorkers returns the configuration with other counts of workers. Zero leaves a
// count alone, and so does a graph that is wrong, which opening it will report.
func withWorkers(config pipelines.Config, synthesis, onGPU int) pipelines.Config {
	counts := map[stage.Role]int{
		stage.Source: synthesis, stages.RoleCalculate: synthesis,
		stages.RoleUpload: onGPU, stages.RoleQuotient: onGPU, stages.RoleHSum: onGPU, stages.RoleSplit: onGPU, stages.RoleTail: onGPU,
	}
	topology, _ := config.Topology(nil)
	all := map[string]pipelines.Stage{}
	maps.Copy(all, config.Stages)
	for _, n := range topology.Nodes {
		// A tail on the CPU takes no mutex, and so is no worker of the card.
		if node := all[n.Name]; counts[n.Role] > 0 && (n.Role != stages.RoleTail || n.Group != "" || slices.Contains(n.Takes, stage.GPU)) {
			node.Workers = counts[n.Role]
			all[n.Name] = node
		}
	}
	config.Stages = all
	return config
}

// porep is the state that the runs share.
type porep struct {
	Setting
	options PoRepOptions
	circuit *workload.PoRep
	key     *pipelines.Key
	ready   assignments
}

func (p *porep) run(ctx context.Context, mode Mode, config pipelines.Config) (PoRepRun, error) {
	topology, err := config.Topology(nil)
	if err != nil {
		return PoRepRun{}, err
	}
	run := PoRepRun{Mode: mode, Pipeline: cmp.Or(config.Pipeline, "prestage")}
	for _, node := range topology.Nodes {
		switch node.Role {
		case stage.Source, stages.RoleCalculate:
			run.SynthesisWorkers = node.Workers
		case stages.RoleQuotient:
			run.GPUWorkers = node.Workers
		}
	}

	source := func(i int) stages.Source {
		return workload.Synthesis{PoRep: p.circuit, Seed: workload.Stream(1000 + i)}
	}
	if mode == Ready {
		err = p.ready.prepare(ctx, p.Backend, p.circuit, slices.ContainsFunc(topology.Nodes, func(n graph.NodeInfo) bool { return n.Role == stages.RolePin }))
		source = func(i int) stages.Source { return p.ready.values[i%2] }
	} else {
		err = p.ready.close()
	}
	if err != nil {
		return run, err
	}

	// One partition alone comes first, and is not traced.
	o, open := p.options, p.proving(config)
	if mode == SynthesisOnly {
		open = p.synthesizing(run.SynthesisWorkers)
	}
	alone, err := p.time(ctx, open, nil, 1, 1, source)
	if err != nil {
		return run, err
	}
	timings, err := p.time(ctx, open, p.Tracer, o.Proofs, o.Partitions, source)
	if err != nil {
		return run, err
	}
	run.record(alone[0], timings)
	if o.Timeline != nil && mode != SynthesisOnly {
		run.Timeline, err = o.Timeline()
	}
	return run, err
}

// submitter proves one job, or only synthesizes it.
type submitter func(context.Context, ...stages.Source) error

// time runs jobs through a graph of their own.
func (p *porep) time(ctx context.Context, open opener, tracer trace.TracerProvider, proofs, partitions int, source func(int) stages.Source) ([]timing, error) {
	submit, drain, err := open(tracer)
	if err != nil {
		return nil, err
	}
	defer drain()
	return runJobs(ctx, proofs, p.options.Jobs, func(ctx context.Context, job int) error {
		sources := make([]stages.Source, partitions)
		for i := range sources {
			sources[i] = source(job*partitions + i)
		}
		return submit(ctx, sources...)
	})
}

// opener starts a graph on the shared backend.
type opener func(trace.TracerProvider) (_ submitter, drain func(), _ error)

func (p *porep) proving(config pipelines.Config) opener {
	return func(tracer trace.TracerProvider) (submitter, func(), error) {
		prover, err := p.open(config, tracer)
		return func(ctx context.Context, sources ...stages.Source) error {
				return prove(ctx, prover, p.key, sources...)
			},
			func() { _ = prover.Close() }, err
	}
}

func (p *porep) synthesizing(workers int) opener {
	return func(trace.TracerProvider) (submitter, func(), error) {
		in := graph.Input[stages.Partition]()
		plan, err := graph.Wire(in, graph.Then(in, "synthesize", stages.Synthesize(), graph.Workers(workers)))
		if err != nil {
			return nil, nil, err
		}
		g, err := plan.Start(graph.Options{Pools: p.Backend.Pools()})
		return func(ctx context.Context, sources ...stages.Source) error {
			items := make([]stages.Partition, len(sources))
			for i := range items {
				items[i] = stages.Partition{Key: p.key.Key, Source: sources[i]}
			}
			_, err := g.SubmitAll(ctx, items)
			return err
		}, func() { g.Close() }, err
	}
}
