// Package commit multiplies the values that a circuit commits to into their points, while its solver waits.
package commit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

// LeastOnCard is the fewest values for which a commitment is worth the trip to a
// card, where it also waits its turn behind other proofs. Tests lower it.
var LeastOnCard = 1 << 12

// Bases are the points of a key's commitments. Each basis is one or two lists in G1, with a point for each value.
type Bases struct {
	points [][]curve.Points
	loaded []*device.Resident // nil for a basis that the CPU multiplies
	graph  *commitmentGraph   // nil if none is on a card
}

// Load puts the large bases on a card if onCard is set, as far as they fit beside the key on the largest one.
// A basis that did not would evict the key for every proof. They are closed with the key.
func Load(ctx context.Context, key *device.Resident, tracer trace.TracerProvider, points [][]curve.Points, onCard bool) (*Bases, error) {
	b, backend := &Bases{points: points, loaded: make([]*device.Resident, len(points))}, key.Backend()
	card := slices.MaxFunc(backend.Devices(), func(x, y *device.Device) int { return cmp.Compare(x.Room(), y.Room()) })
	main, _ := key.StatsOn(card)
	room := card.Room() - urgentReserve(backend) - main.Resident - main.Workspace
	for i, basis := range points {
		if !onCard || basis[0].Len() < LeastOnCard || int64(len(basis)*len(basis[0].Data)) > room {
			continue
		}
		loaded, err := backend.Load(ctx, specOf(basis), nil)
		if errors.Is(err, graph.ErrNeverFits) {
			continue
		} else if err != nil {
			return nil, err
		}
		if stats, fits := loaded.StatsOn(card); fits && stats.Streamed == 0 && stats.Resident+stats.Workspace <= room {
			b.loaded[i], room = loaded, room-stats.Resident
			err = key.Own(loaded)
		} else {
			err = loaded.Close()
		}
		if err != nil {
			return nil, err
		}
	}
	var err error
	if cmp.Or(b.loaded...) != nil {
		b.graph, err = startCommitments(backend, tracer)
	}
	return b, err
}

// urgentReserve returns the VRAM of each card that only urgent jobs may take.
func urgentReserve(backend *device.Backend) int64 {
	for _, pool := range backend.Pools() {
		if stats := pool.Stats(); stats.Resource == stage.VRAM {
			return stats.Reserve
		}
	}
	return 0
}

// HostBytes bounds the host memory of a proof's calls of Multiply.
func (b *Bases) HostBytes(onHost bool) (size int64) {
	for i, basis := range b.points {
		if onHost || b.loaded[i] == nil {
			size += device.HostMSMBytes(basis[0].Curve, basis[0].Len())
		}
	}
	return size
}

// Multiply returns the sum for each list of basis i. A caller that holds VRAM or the GPU mutex must ask for the host.
func (b *Bases) Multiply(ctx context.Context, i int, values []curve.Scalar, priority stage.Priority, onHost bool) ([]curve.Point, error) {
	if !onHost && b.loaded[i] != nil {
		return b.graph.Submit(ctx, commitmentJob{b.loaded[i], setNames(b.points[i]), values}, graph.WithPriority(priority), graph.WithPrecedence())
	}
	var sums []curve.Point
	for _, points := range b.points[i] {
		sum, err := device.HostMSM(ctx, points, values)
		if err != nil {
			return nil, err
		}
		sums = append(sums, sum)
	}
	return sums, nil
}

// Unload takes the bases off the cards until their next use.
func (b *Bases) Unload() {
	for _, loaded := range b.loaded {
		if loaded != nil {
			loaded.Unload()
		}
	}
}
