// Package pieces streams a ceremony's files through a graph of three stages, a piece at a time.
//
//	read → compute → write
//
// Each piece is a job of its own. Only a few are in the graph at once, so memory does not grow with the files.
package pieces

import (
	"cmp"
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

const (
	// ampleVRAM holds two pieces of the largest size. Taking the whole card would only be slower to start.
	ampleVRAM = 9 * pipelines.GiB
	// pointBytes bounds a piece's host memory for each of its points.
	pointBytes = 1 << 10
	// weights names the vector that holds an MSM's scalars.
	weights = "weights"
)

// Graph is the graph on its devices. It is safe for concurrent use.
type Graph struct {
	*pipelines.Runner[*Piece, *Piece]
	inFlight int
}

// Open starts the devices of a configuration. Of its stages, only those with the names of this graph's count.
func Open(config pipelines.Config, options ...pipelines.Option) (*Graph, error) {
	own := pipelines.Config{
		Pipeline: "none", Device: config.Device, Driver: config.Driver, Resources: config.Resources,
		MaxInFlight: cmp.Or(config.MaxInFlight, 8), Stages: map[string]pipelines.Stage{},
	}
	// With two slots, one piece is copied while another computes.
	own.Resources.GPUSlots = cmp.Or(own.Resources.GPUSlots, 2)
	own.Resources.VRAM = cmp.Or(own.Resources.VRAM, ampleVRAM+own.Resources.VRAMMargin+own.Resources.UrgentReserve)

	ifComputing := func(amount func(*Piece) int64) func(*Piece) int64 {
		return func(p *Piece) int64 { return min(int64(len(p.compute)), 1) * amount(p) }
	}
	registry, after := new(stage.Registry), []string(nil)
	for _, s := range []struct {
		name, doc string
		stage     stage.Stage[*Piece, *Piece]
	}{
		{"read", "reads a piece's points and makes their scalars", stage.Func(read, stage.Sized(stage.HostMemory, (*Piece).hostBytes).Kept())},
		{"compute", "multiplies, transforms or checks them", stage.Func(compute,
			stage.Sized(stage.VRAM, ifComputing(func(p *Piece) int64 { return p.Resident().VRAMBytes() })),
			stage.Sized(stage.GPU, ifComputing(func(*Piece) int64 { return 1 })))},
		{"write", "writes, compares or encodes them", stage.Func(write)},
	} {
		build := func(stage.NoOptions) (stage.Stage[*Piece, *Piece], error) { return s.stage, nil }
		if err := registry.Register(stage.Define(s.name, s.doc, stage.NoOptions{}, build)); err != nil {
			return nil, err
		}
		given := config.Stages[s.name]
		own.Stages[s.name] = pipelines.Stage{After: after, Workers: cmp.Or(given.Workers, own.MaxInFlight), Queue: given.Queue}
		after = []string{s.name}
	}
	runner, err := pipelines.NewRunner[*Piece, *Piece](own, append(slices.Clip(options), pipelines.WithRegistry(registry))...)
	return &Graph{runner, own.MaxInFlight}, err
}

func read(_ context.Context, _ stage.Item, p *Piece) (*Piece, error)  { return p, each(p.read) }
func write(_ context.Context, _ stage.Item, p *Piece) (*Piece, error) { return p, each(p.write) }

func compute(ctx context.Context, item stage.Item, p *Piece) (*Piece, error) {
	if len(p.compute) == 0 {
		return p, nil
	}
	defer item.Lease(stage.VRAM).Release()
	slot, err := device.SlotOf(item)
	for i := 0; i < len(p.compute) && err == nil; i++ {
		err = p.compute[i](ctx, slot)
	}
	return p, err
}

func each(steps []func() error) (err error) {
	for i := 0; i < len(steps) && err == nil; i++ {
		err = steps[i]()
	}
	return err
}

// Plan is a list of pieces on one curve. It serves one goroutine.
type Plan struct {
	// Most is how many points a piece may have. It is a power of two.
	Most int

	graph    *Graph
	resident *device.Resident
	pieces   []*Piece
}

// Plan starts an empty plan, which must be closed.
func (g *Graph) Plan(ctx context.Context, c curve.Curve) (_ *Plan, err error) {
	const least = 16
	backend := g.Device()
	fitting := max(backend.Pools()[0].Stats().Size/int64(g.inFlight*pointBytes), least)
	p := &Plan{Most: min(backend.MaxPoints(c, curve.G2), 1<<(bits.Len64(uint64(fitting))-1)), graph: g}
	p.resident, err = backend.Load(ctx, device.Spec{Curve: c, Vectors: []device.VectorSpec{{Name: weights, Len: p.Most, Use: device.ReadOnly}}}, nil)
	return p, err
}

// Close frees the plan's place on the devices.
func (p *Plan) Close() error { return p.resident.Close() }

// Len returns how many pieces are waiting.
func (p *Plan) Len() int { return len(p.pieces) }

// Drop removes the waiting pieces from lo up to hi.
func (p *Plan) Drop(lo, hi int) { p.pieces = slices.Delete(p.pieces, lo, hi) }

// Run sends the waiting pieces through the graph, and finishes each in its turn. The error is that of the first
// piece that fails. progress hears how much of the work is done, in units that only estimate its time.
func (p *Plan) Run(ctx context.Context, progress func(done, total int64)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	waiting := p.pieces
	p.pieces = nil
	var done, total int64
	for _, piece := range waiting {
		total += piece.cost
	}
	progress(0, total)

	type flight struct {
		piece *Piece
		ended chan error
	}
	var flying []flight
	land := func() {
		piece, err := flying[0].piece, <-flying[0].ended
		flying = flying[1:]
		if failed, ok := errors.AsType[*graph.StageError](err); ok {
			err = failed.Err // it names the file and the section
		}
		if err == nil && ctx.Err() == nil {
			err = each(piece.finish)
			done += piece.cost
			progress(done, total)
		}
		if err != nil {
			cancel(err)
		}
		*piece = Piece{} // frees its points
	}
	for _, piece := range waiting {
		for len(flying) >= p.graph.inFlight || piece.Waits && len(flying) > 0 {
			land()
		}
		if ctx.Err() != nil {
			break
		}
		ended := make(chan error, 1)
		flying = append(flying, flight{piece, ended})
		go func() {
			_, err := p.graph.Submit(stage.WithLabels(ctx, stage.Labels{Input: piece.name}), piece)
			ended <- err
		}()
	}
	for len(flying) > 0 {
		land()
	}
	return context.Cause(ctx)
}
