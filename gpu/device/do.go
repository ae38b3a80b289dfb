package device

import (
	"context"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

// Do calls work with a slot, as the only stage of a graph of its own. It waits for
// the tokens like any other item, and takes the host memory for all of the
// workspace's vectors. If ctx has a span, the stage is traced under that name.
func (r *Resident) Do(ctx context.Context, name string, work func(context.Context, *Slot) error) error {
	host := r.HostBytes()
	for _, v := range r.spec.Vectors {
		if v.Use == ReadOnly && (!r.backend.OnCard() || r.stats.PinnedVectors > 0) {
			host += VectorBytes(v.Len)
		}
	}
	only := stage.Func(func(ctx context.Context, item stage.Item, _ direct) (struct{}, error) {
		slot, err := SlotOf(item)
		if err == nil {
			err = work(ctx, slot)
		}
		return struct{}{}, err
	}, stage.Fixed(stage.HostMemory, host), stage.Fixed(stage.PinnedMemory, r.stats.PinnedVectors),
		stage.Fixed(stage.VRAM, r.VRAMBytes()), stage.Fixed(stage.GPU, 1))

	in := graph.Input[direct]()
	plan, err := graph.Wire(in, graph.Then(in, name, only))
	if err != nil {
		return err
	}
	g, err := plan.Start(graph.Options{Pools: r.backend.Pools(), TracerProvider: trace.SpanFromContext(ctx).TracerProvider()})
	if err != nil {
		return err
	}
	defer g.Close()
	_, err = g.Submit(ctx, direct{r})
	return err
}

// direct is the input of the graph that [Resident.Do] runs.
type direct struct{ resident *Resident }

func (d direct) Resident() *Resident { return d.resident }
