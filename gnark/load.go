package gnark

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/commit"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/gnark/solving"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/stage"
)

// loadedKey is a proving key on a device. It keeps neither gnark's key nor the
// constraint system reachable.
type loadedKey struct {
	view    gnarkview.Key
	shape   gnarkview.Shape
	program *solve.Program // of the system that the key's matrices are from
	main    *gpu.Key       // which closes the bases

	bases *commit.Bases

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
	k := &loadedKey{shape: shape, program: circuit.Program}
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
	if err == nil {
		var bases [][]curve.Points
		for _, b := range k.view.Bases {
			bases = append(bases, []curve.Points{b.Commit.(curve.Points), b.Knowledge.(curve.Points)})
		}
		k.bases, err = commit.Load(ctx, k.main.Resident(), p.TracerProvider(), bases, backend.OnCard() && !solverHoldsCard(p.Topology()))
	}
	if err != nil {
		return nil, errors.Join(err, k.main.Close())
	}
	return k, nil
}

// suits reports whether the key can prove a system, which need not be the one that it was loaded with if its solver gives a and b.
func (k *loadedKey) suits(view gnarkview.Key, system gnarkview.System) bool {
	return k.isOf(view, system) && (layout.HasC(k.main.Groth16(), k.main.Plan().Takes(gpu.PackedWitness)) || k.program == solving.ProgramOf(system))
}

func (k *loadedKey) isOf(view gnarkview.Key, system gnarkview.System) bool {
	return k.view.Same(view) && k.shape.Equal(system.Shape())
}

// Close frees the key and its bases.
func (k *loadedKey) Close() error { return k.main.Close() }

// solverHoldsCard reports whether a partition may have VRAM or the mutex while it
// is solved. A commitment that waited for either would then wait for ever.
func solverHoldsCard(t graph.Topology) bool {
	return slices.ContainsFunc(topology.Nodes(t), func(n topology.Node) bool {
		first := len(n.After) == 0 || slices.Contains(n.After, topology.Input)
		return first && (n.Group != "" || slices.Contains(n.Takes, stage.VRAM) || slices.Contains(n.Takes, stage.GPU))
	})
}
