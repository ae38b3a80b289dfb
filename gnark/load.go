package gnark

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stage"
)

// leastOnCard is the fewest private values for which a commitment is worth the
// trip to a card, where it also waits its turn behind other proofs.
var leastOnCard = 1 << 12

// loadedKey is a proving key on a device. It keeps neither gnark's key nor the
// constraint system reachable.
type loadedKey struct {
	view    gnarkview.Key
	shape   gnarkview.Shape
	program *solve.Program // of the system that the key's matrices are from
	main    *gpu.Key       // which closes the bases

	bases       []*device.Resident // for each commitment; nil for one that the CPU computes
	commitments *commitmentGraph   // nil if no basis is on a card

	lastVK atomic.Pointer[groth16.VerifyingKey]
}

func (p *Prover) load(ctx context.Context, view gnarkview.Key, circuit *solve.Circuit, o gpu.LoadOptions) (*loadedKey, error) {
	backend, shape := p.Backend(), circuit.System.Shape()
	key, err := view.Groth16(shape)
	if err != nil {
		return nil, &groth16.InputError{Err: err}
	}
	// One proof gains less from the matrices than it takes to load them.
	repeated := cmp.Or(o.Proofs, p.ExpectedProofs()) != 1
	if err := circuit.AddMatrices(key, circuit.UsefulMatrices(key, backend.OnCard() && repeated, o.Path)); err != nil {
		return nil, err
	}
	if solve.IsPrepared(o.Path) { // whose file is checked against these
		err = cmp.Or(view.ReadList(backend.Accelerate, curve.G1, &key.H), view.ReadList(backend.Accelerate, curve.G1, &key.L.Points))
	}
	k := &loadedKey{shape: shape, program: circuit.Program, bases: make([]*device.Resident, len(view.Bases))}
	if err == nil {
		k.main, err = p.Load(ctx, key, o)
	}
	if err != nil {
		return nil, err
	}
	defer schema.Step(ctx, "the other points")()
	k.view, err = view.ReadBases(backend.Accelerate)
	if err == nil && !k.main.Groth16().HasB1() {
		err = view.CheckList(ctx, backend.Accelerate, curve.G1, key.B1.Points)
	}
	if err == nil && backend.OnCard() && !solverHoldsCard(p.Topology()) {
		err = k.loadBases(ctx)
	}
	if err == nil && cmp.Or(k.bases...) != nil {
		k.commitments, err = startCommitments(p.Backend(), p.TracerProvider())
	}
	if err != nil {
		return nil, errors.Join(err, k.main.Close())
	}
	return k, nil
}

// suits reports whether the key can prove a system, which need not be the one that it was loaded with if its solver gives a and b.
func (k *loadedKey) suits(view gnarkview.Key, system gnarkview.System) bool {
	return k.isOf(view, system) && (layout.HasC(k.main.Groth16(), k.main.Plan().Takes(gpu.PackedWitness)) || k.program == programOf(system))
}

func (k *loadedKey) isOf(view gnarkview.Key, system gnarkview.System) bool {
	return k.view.Same(view) && k.shape.Equal(system.Shape())
}

// loadBases loads the large bases, as far as they fit beside the key on the largest
// card. One that did not would evict the key for every proof.
func (k *loadedKey) loadBases(ctx context.Context) error {
	backend := k.main.Backend()
	card := slices.MaxFunc(backend.Devices(), func(x, y *device.Device) int { return cmp.Compare(x.Room(), y.Room()) })
	main, _ := k.main.Resident().StatsOn(card)
	room := card.Room() - urgentReserve(backend) - main.Resident - main.Workspace
	for i, basis := range k.view.Bases {
		if basis.Commit.Len() < leastOnCard || int64(2*basis.Commit.Len()*k.view.Curve.PointSize(curve.G1)) > room {
			continue
		}
		loaded, err := backend.Load(ctx, basisSpec(k.view.Curve, basis), nil)
		if errors.Is(err, graph.ErrNeverFits) {
			continue
		} else if err != nil {
			return err
		}
		if stats, fits := loaded.StatsOn(card); fits && stats.Streamed == 0 && stats.Resident+stats.Workspace <= room {
			k.bases[i], room = loaded, room-stats.Resident
			err = k.main.Resident().Own(loaded)
		} else {
			err = loaded.Close()
		}
		if err != nil {
			return err
		}
	}
	return nil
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
