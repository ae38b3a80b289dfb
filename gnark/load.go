package gnark

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/provegraph/provegraph/gnark/internal/gnarkview"
	"github.com/provegraph/provegraph/gnark/internal/solve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/gpu/prepared"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

// leastOnCard is the fewest private values for which a commitment is worth the
// trip to a card, where it also waits its turn behind other proofs.
var leastOnCard = 1 << 12

// loadedKey is a proving key on a device. It keeps neither gnark's key nor the
// constraint system reachable.
type loadedKey struct {
	prover  *Prover
	view    gnarkview.Key
	shape   gnarkview.Shape
	program *solve.Program // of the system that the key's matrices are from
	main    *pipelines.Key
	bases   []*device.Resident // for each commitment; nil for one that the CPU computes
}

func (p *Prover) load(ctx context.Context, view gnarkview.Key, system gnarkview.System) (*loadedKey, error) {
	shape := system.Shape()
	key, err := view.Groth16(shape)
	if err != nil {
		return nil, &groth16.InputError{Err: err}
	}
	k := &loadedKey{prover: p, view: view, shape: shape, program: programOf(system), bases: make([]*device.Resident, len(view.Bases))}
	isPrepared := false
	if file, ok := gnarkview.FileOf(ctx); ok {
		_, err := os.Stat(prepared.PathOf(file.Path()))
		key.Backing, isPrepared = file, err == nil
	}
	if k.program.Unknown == "" && p.isBuiltIn() && (isPrepared || p.Backend().OnCard()) {
		solve.AddMatrices(key, system, !isPrepared)
	}
	if k.main, err = p.prover.LoadProvingKey(ctx, key, nil); err != nil {
		return nil, err
	}
	if err := k.loadBases(ctx); err != nil {
		return nil, errors.Join(err, k.close())
	}
	return k, nil
}

// isBuiltIn reports whether the graph has no plug-in that could expect a and b from the solver.
func (p *Prover) isBuiltIn() bool { return p.prover.Shortcuts().Packed }

// loadBases loads the large bases, as far as they fit beside the key on the largest
// card. One that did not would evict the key for every proof.
func (k *loadedKey) loadBases(ctx context.Context) error {
	if k.prover.commitments == nil {
		return nil
	}
	backend := k.prover.Backend()
	card := slices.MaxFunc(backend.Devices(), func(x, y *gpu.Device) int { return cmp.Compare(x.Room(), y.Room()) })
	main, _ := k.main.Resident().StatsOn(card)
	room := card.Room() - urgentReserve(backend) - main.Resident - main.Workspace
	for i, basis := range k.view.Bases {
		if basis.Commit.Len() < leastOnCard || int64(2*len(basis.Commit.Data)) > room {
			continue
		}
		loaded, err := backend.Base().Load(ctx, basisSpec(basis), nil)
		if errors.Is(err, graph.ErrNeverFits) {
			continue
		} else if err != nil {
			return err
		}
		if stats, fits := loaded.StatsOn(card); fits && stats.Streamed == 0 && stats.Resident+stats.Workspace <= room {
			k.bases[i], room = loaded, room-stats.Resident
		} else if err := loaded.Close(); err != nil {
			return err
		}
	}
	return nil
}

// urgentReserve returns the VRAM of each card that only urgent jobs may take.
func urgentReserve(backend *gpu.Backend) int64 {
	for _, pool := range backend.Pools() {
		if stats := pool.Stats(); stats.Resource == stage.VRAM {
			return stats.Reserve
		}
	}
	return 0
}

func (k *loadedKey) close() error {
	errs := []error{k.main.Close()}
	for _, basis := range k.bases {
		if basis != nil {
			errs = append(errs, basis.Close())
		}
	}
	return errors.Join(errs...)
}
