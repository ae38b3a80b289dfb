package pipelines

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/internal/lanes"
	"github.com/provegraph/provegraph/internal/schema"
)

// A Runner runs jobs through a graph of any input and output type, with the graph's
// stages, devices and tracing taken from a [Config]. For a proof it takes the graph that [Config.For] gives.
// Any other graph starts from the pipeline "none". A Runner is safe for concurrent use.
type Runner[In, Out any] struct {
	graph    *graph.Graph[In, Out]
	backend  *device.Backend
	shared   bool // the backend is the caller's
	config   Config
	topology graph.Topology
	options  openOptions
	tracer   trace.Tracer
	traced   *graph.JobOption // gives a job's span its pipeline and devices
}

// NewRunner checks the configuration, and then starts its device, which for a card
// takes a few tenths of a second and most of its memory. An error in the
// configuration is a [*ConfigError].
func NewRunner[In, Out any](config Config, options ...Option) (*Runner[In, Out], error) {
	var o openOptions
	for _, option := range options {
		option(&o)
	}
	o.tracer = cmp.Or(o.tracer, otel.GetTracerProvider())
	config, err := config.complete()
	if s, isProof := systemFor(reflect.TypeFor[In]()); isProof && err == nil {
		err = config.checkOthers(o.registry)
		if err == nil {
			config, err = config.forSystem(s, o.registry)
		}
	}
	if err != nil {
		return nil, err
	}
	plan, err := resolve[In, Out](config, o.registry)
	if err != nil {
		return nil, err
	}

	r := &Runner[In, Out]{backend: o.backend, shared: o.backend != nil, config: config, topology: plan.Topology(), options: o}
	if !r.shared {
		settings := config.BackendOptions()
		settings.Logger = o.logger
		if o.oneShot != nil {
			settings = o.oneShot(settings)
		}
		if r.backend, err = device.Open(settings); errors.Is(err, device.ErrBadOptions) {
			return nil, locate("", "resources", err)
		} else if err != nil {
			return nil, blame.Input(err)
		}
	}
	r.tracer = o.tracer.Tracer(schema.Scope)
	r.traced = new(graph.WithAttributes(schema.Pipeline.String(config.Pipeline), deviceAttribute(r.backend), schema.Arithmetic.String(lanes.Name())))
	r.graph, err = plan.Start(graph.Options{Pools: r.backend.Pools(), MaxInFlight: config.MaxInFlight, TracerProvider: o.tracer})
	if err != nil {
		return nil, errors.Join(locate("", "stages", err), r.closeBackend())
	}
	return r, nil
}

// Device returns the devices, on which to load the data that the inputs name.
func (r *Runner[In, Out]) Device() *device.Backend { return r.backend }

// Topology describes the graph.
func (r *Runner[In, Out]) Topology() graph.Topology { return r.topology }

// TracerProvider returns where the spans go.
func (r *Runner[In, Out]) TracerProvider() trace.TracerProvider { return r.options.tracer }

// Submit is [graph.Graph.Submit].
func (r *Runner[In, Out]) Submit(ctx context.Context, input In, options ...graph.JobOption) (Out, error) {
	return r.graph.Submit(ctx, input, append([]graph.JobOption{*r.traced}, options...)...)
}

// SubmitAll is [graph.Graph.SubmitAll].
func (r *Runner[In, Out]) SubmitAll(ctx context.Context, inputs []In, options ...graph.JobOption) ([]Out, error) {
	return r.graph.SubmitAll(ctx, inputs, append([]graph.JobOption{*r.traced}, options...)...)
}

// Stats returns the state of every stage and pool at this moment.
func (r *Runner[In, Out]) Stats() graph.Stats { return r.graph.Stats() }

// Close refuses new work with [graph.ErrClosed] and waits for the jobs under way.
// Unless the backend is shared, it then closes the device and all that is loaded on
// it. It may be called again.
func (r *Runner[In, Out]) Close() error {
	r.graph.Close()
	return r.closeBackend()
}

func (r *Runner[In, Out]) closeBackend() error {
	if r.shared {
		return nil
	}
	return r.backend.Close()
}
