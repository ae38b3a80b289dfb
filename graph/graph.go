package graph

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/sourcegraph/conc"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stage"
)

// A Plan is a checked topology, from [Wire] or [Resolve]. It holds no pools and
// no goroutines.
type Plan[In, Out any] struct{ layout *layout }

// Options are the settings of a running graph. The zero value suits a graph
// whose stages need no tokens.
type Options struct {
	// Pools must have a pool for every resource that a stage needs. Others are
	// ignored.
	Pools []*Pool
	// MaxInFlight limits the items in the graph at once. Zero means no limit.
	MaxInFlight int
	// TracerProvider receives the spans. The default is otel's global one.
	TracerProvider trace.TracerProvider
}

// A Graph runs jobs through the stages of a [Plan]. It is safe for concurrent
// use, and has no goroutines while it is idle.
type Graph[In, Out any] struct{ engine *engine }

// An engine is a graph without its types.
type engine struct {
	*layout
	domain      domain
	tracer      trace.Tracer
	pools       []*Pool   // by claim
	stations    []station // by unit
	maxInFlight int
	submitters  sync.WaitGroup
	workers     conc.WaitGroup

	// Guarded by the domain's lock.
	admission line
	inFlight  int
	closed    bool
}

// A station is the running state of a unit, guarded by the domain's lock.
type station struct {
	*unit
	line          *line      // its own, or that of its PerStage pool
	room          [lanes]int // taken in each lane, of capacity places
	coming        [lanes]int // tasks that a batch may wait for
	stalled       [lanes]uint64
	busy, waiting int
	busySmall     int // how many of the busy workers have a small item
	busyGathered  int // and how many have one that may be gathered
	done, failed  int64
}

// Start returns a graph that runs the plan. Graphs started from one plan share
// its stage values.
func (p *Plan[In, Out]) Start(options Options) (*Graph[In, Out], error) {
	if options.MaxInFlight < 0 {
		return nil, fmt.Errorf("the limit on items in flight is negative: %d", options.MaxInFlight)
	}
	if options.TracerProvider == nil {
		options.TracerProvider = otel.GetTracerProvider()
	}
	e := &engine{layout: p.layout, tracer: options.TracerProvider.Tracer(schema.Scope), maxInFlight: options.MaxInFlight}
	e.admission = line{kind: forAdmission}
	for _, c := range e.claims {
		pool, err := poolFor(c, options.Pools)
		if err != nil {
			return nil, err
		}
		e.pools = append(e.pools, pool)
	}
	for _, u := range e.units {
		q := &line{kind: forWorker}
		if u.lock != nil {
			q = &e.pools[u.lock.index].line
		}
		e.stations = append(e.stations, station{unit: u, line: q})
	}
	for _, pool := range e.pools {
		pool.domain.merge(&e.domain)
	}
	return &Graph[In, Out]{e}, nil
}

func poolFor(c *claim, pools []*Pool) (*Pool, error) {
	var found *Pool
	for _, p := range pools {
		if p == nil || p == found || p.resource.Name != c.resource.Name {
			continue
		}
		if found != nil {
			return nil, fmt.Errorf("there are two pools of %s", c.resource.Name)
		}
		found = p
		if p.resource != c.resource {
			return nil, fmt.Errorf("stage %s and the pool define resource %s differently", c.needs[0].node.Name, c.resource.Name)
		}
	}
	if found == nil {
		return nil, fmt.Errorf("stage %s needs %s, but there is no such pool", c.needs[0].node.Name, c.resource.Name)
	}
	return found, nil
}

// A JobOption sets a property of a job.
type JobOption func(*job)

// WithPriority sets the job's priority. The default is [stage.Normal].
func WithPriority(p stage.Priority) JobOption { return func(j *job) { j.priority = p } }

// WithPrecedence puts the job ahead of the older ones of its priority that lack this option.
// It is for a short job that a stage submits and waits for. Behind a backlog, such jobs
// would all end together, and the stages that wait for them would fall into step.
func WithPrecedence() JobOption { return func(j *job) { j.precedes = true } }

// WithAttributes adds attributes to the job's span.
func WithAttributes(attributes ...attribute.KeyValue) JobOption {
	return func(j *job) { j.attributes = slices.Concat(j.attributes, attributes) }
}

// Submit runs a job of one item. See [Graph.SubmitAll].
func (g *Graph[In, Out]) Submit(ctx context.Context, input In, options ...JobOption) (out Out, err error) {
	outputs, err := g.SubmitAll(ctx, []In{input}, options...)
	if err != nil {
		return out, err
	}
	return outputs[0], nil
}

// SubmitAll runs a job whose items travel on their own, and returns their
// outputs in order. The first failure cancels the job's other items and is
// returned as a [*StageError]; if ctx ends first, the error is that of ctx.
//
// It blocks until none of the job's stages is running and all of its tokens are
// back, even when ctx is done.
func (g *Graph[In, Out]) SubmitAll(ctx context.Context, inputs []In, options ...JobOption) ([]Out, error) {
	j := &job{engine: g.engine, items: make([]item, len(inputs))}
	for _, set := range options {
		set(j)
	}
	for i, input := range inputs {
		j.items[i].init(j, i, input)
	}
	if err := j.run(ctx); err != nil {
		return nil, err
	}
	outputs := make([]Out, len(inputs))
	for i := range outputs {
		// The assertion fails only for a nil interface, which is the zero Out.
		outputs[i], _ = j.items[i].values[len(g.engine.nodes)-1].value.(Out)
	}
	return outputs, nil
}

// Close refuses new jobs and waits for those already submitted. To stop sooner,
// cancel their contexts. It may be called again, but not from a stage.
func (g *Graph[In, Out]) Close() {
	e := g.engine
	d := e.domain.lock()
	e.closed = true
	d.unlock()
	e.submitters.Wait()
	e.workers.Wait()
}
