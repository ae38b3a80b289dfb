package bench

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

// Setting is where a benchmark of whole proofs runs.
type Setting struct {
	Backend *device.Backend
	// Config gives the graph. Its device and resources are the backend's.
	Config pipelines.Config
	Tracer trace.TracerProvider
	// Progress hears of the key's loading. It may be nil.
	Progress device.Progress
}

// start starts the graphs. They share the backend, so closing them only drains them.
func (s Setting) start(options ...pipelines.Option) (*family.Graphs, error) {
	return family.Start(s.Config, append(options, pipelines.WithBackend(s.Backend), pipelines.WithTracerProvider(s.Tracer))...)
}

// badOptions returns the error for options that make no sense.
func badOptions(format string, args ...any) error {
	return &groth16.InputError{Err: fmt.Errorf(format, args...)}
}

// checked returns a proof's error, and insists that the graph verified a proof that has none.
func checked(verified bool, err error) error {
	if err == nil && !verified {
		return errors.New("the graph has no verify stage, and a benchmark must check its proofs")
	}
	return err
}

func proveInput(ctx context.Context, g *family.Graphs, key family.Key, in family.Input) error {
	in.FirstStage = topology.Nodes(g.Topology())[0]
	witness, err := key.Read(ctx, in)
	if err != nil {
		return err
	}
	defer func() { _ = witness.Close() }()
	if err := witness.Check(); err != nil {
		return err
	}
	proof, err := witness.Prove(ctx, g, stage.Normal)
	if err != nil {
		return fmt.Errorf("%s: %w", in.Path, err)
	}
	return checked(proof.Verified, err)
}
