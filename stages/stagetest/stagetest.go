// Package stagetest checks that a plug-in stage can stand in a proving graph.
//
//	suite := stagetest.Suite{Config: config, Stages: []stage.Factory{mine}}
//	if err := suite.Check(t.Context()); err != nil {
//		t.Fatal(err)
//	}
//
// It makes its own small circuits and keys on both curves, for the proof system of the
// configuration's pipeline, and needs no files. Run it once for each device that the stage supports:
// package cudatest gives a driver on a machine without a card.
package stagetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"time"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stages/plonk"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// A Suite is some stages, and a graph that uses them.
type Suite struct {
	// Config chooses the device, and must use each of Stages.
	Config pipelines.Config
	// Stages are the implementations under test. They need not be registered.
	Stages []stage.Factory
	// Patience is how long a job may run before it counts as hung. Zero means
	// two minutes.
	Patience time.Duration
}

// Check returns the first way in which the graph departs from the built-in one:
//
//   - results: for the same blinding it gives the same proofs, with several
//     partitions in flight, and leaves the caller's witness as it was;
//   - failure: a wrong witness gives [stages.ErrUnsatisfied];
//   - cancellation: a job that is cancelled as each stage starts ends, either
//     with that error or with the right proof, and the next job is right;
//   - leases: after every job, every pool is whole again;
//   - secrecy: no span or error holds a value of the witness or of the blinding.
func (s Suite) Check(ctx context.Context) error {
	registry := new(stage.Registry)
	if err := registry.Register(slices.Concat(stages.Factories(), plonk.Factories(), s.Stages)...); err != nil {
		return err
	}
	checked, err := s.Config.Topology(registry)
	if err != nil {
		return err
	}
	nodes, err := s.nodesUnderTest(checked)
	if err != nil {
		return err
	}
	spans := new(watcher)
	tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans), sdktrace.WithSampler(sdktrace.AlwaysSample()))
	t := &trial{spans: spans, nodes: nodes, patience: cmp.Or(s.Patience, 2*time.Minute)}
	check := t.checkGroth16
	if topology.Nodes(checked)[0].Inputs[0] == reflect.TypeFor[plonk.Job]() {
		check = t.checkPlonk
	}
	return check(ctx, fitMargin(s.Config), pipelines.WithRegistry(registry), pipelines.WithTracerProvider(tracer))
}

// fitMargin shrinks the default VRAM margin for a card that it would swallow, such
// as the stand-in's. A card that cannot be asked is left to the prover to report.
func fitMargin(config pipelines.Config) pipelines.Config {
	if config.Device == "cpu" || config.Resources.VRAMMargin != 0 {
		return config
	}
	driver, err := libcuda.Load(config.Driver)
	if err != nil {
		return config
	}
	if _, total, err := driver.Memory(0); err == nil && total/4 < libcuda.DefaultMargin {
		config.Resources.VRAMMargin = pipelines.Size(total / 4)
	}
	return config
}

func (s Suite) nodesUnderTest(checked graph.Topology) ([]string, error) {
	if len(s.Stages) == 0 {
		return nil, errors.New("the suite has no stages to check")
	}
	var nodes []string
	for _, f := range s.Stages {
		before := len(nodes)
		for _, n := range topology.Nodes(checked) {
			if n.Use == f.Name() {
				nodes = append(nodes, n.Name)
			}
		}
		if len(nodes) == before {
			return nil, fmt.Errorf("the graph does not use %s", f.Name())
		}
	}
	return nodes, nil
}

// checkEach checks a circuit of each shape on each curve, and then closes the graph.
func checkEach[S fmt.Stringer](ctx context.Context, t *trial, runner io.Closer, shapes []S, load func(curve.Curve, S) (subject, error)) (err error) {
	defer func() {
		if !errors.Is(err, errHung) { // closing would wait for the job
			err = errors.Join(err, runner.Close())
		}
	}()
	for _, on := range curve.All() {
		for _, shape := range shapes {
			s, err := load(on, shape)
			if err == nil {
				err = t.check(ctx, s)
			}
			if err != nil {
				return fmt.Errorf("%v, %v: %w", on, shape, err)
			}
		}
	}
	return nil
}
