// Package plonk proves gnark's PLONK circuits, on BN254 and BLS12-381, with the keys and
// verifiers that they already have. Replace gnark's plonk.Prove with [Prove]:
//
//	proof, err := plonk.Prove(ccs, pk, witness)
//
// Hints, lookups, commitments, and the options for the solver, the hashes and statistical zero knowledge work as
// they do there. gnark's verifier checks every proof before it is returned, with the verifying key inside pk.
//
// The life cycle and the care of private values are those of package [gnark]. Package stages/plonk has the stages.
package plonk

import (
	"context"
	"reflect"
	"runtime"
	"weak"

	"github.com/consensys/gnark/backend"
	gnarkplonk "github.com/consensys/gnark/backend/plonk"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/plonkprover"
	"github.com/provegraph/provegraph/internal/gnark/process"
	"github.com/provegraph/provegraph/internal/gnark/solving"
	rounds "github.com/provegraph/provegraph/stages/plonk"
)

// Prove is gnark's plonk.Prove, on a [Prover] that the whole process shares, and on the device of [gnark.Prove]. The
// first call opens that, with the settings of the PROVEGRAPH_ variables. Errors are those of [Prover.Prove].
//
// A key is loaded when it is first used, and stays until pk is unreachable or holds another key. Its points must not change meanwhile.
func Prove(ccs constraint.ConstraintSystem, pk gnarkplonk.ProvingKey, fullWitness witness.Witness, opts ...backend.ProverOption) (gnarkplonk.Proof, error) {
	defer runtime.KeepAlive(pk)
	system, view, anchor, err := viewsOf(ccs, pk)
	if err != nil {
		return nil, err
	}
	prover, err := sharedProver()
	if err != nil {
		return nil, err
	}
	key, err := sharedKeys.Get(anchor, func(old *sharedKey) (*sharedKey, error) { return prover.renew(old, view, system) })
	if err != nil {
		return nil, err
	}
	return prover.Prove(context.Background(), &Key{system, solving.ProgramOf(system), key.Key}, fullWitness, opts...)
}

// Setup is [Prover.Setup] on the prover that [Prove] uses.
func Setup(ccs constraint.ConstraintSystem) (gnarkplonk.ProvingKey, gnarkplonk.VerifyingKey, error) {
	prover, err := sharedProver()
	if err != nil {
		return nil, nil, err
	}
	return prover.Setup(ccs)
}

func sharedProver() (*Prover, error) {
	graphs, err := process.Graphs()
	if err != nil {
		return nil, err
	}
	runner, err := family.RunnerOf[rounds.Job, rounds.Result](graphs, plonkprover.Pipeline)
	return &Prover{runner}, err
}

var sharedKeys process.Keys[*sharedKey]

// sharedKey is a loaded key, with the constraint systems that are known to have its circuit.
type sharedKey struct {
	*plonkprover.Key
	systems map[weak.Pointer[constraint.System]]bool
}

// renew returns the old key, which may be nil, if that suits. Otherwise it loads one in its place.
func (p *Prover) renew(old *sharedKey, view *gnarkview.PlonkKey, system gnarkview.System) (*sharedKey, error) {
	id, sameKey := weak.Make(system.System), old != nil && old.View.Same(view)
	if sameKey && old.systems[id] {
		return old, nil
	}
	c, err := tableOf(system)
	if err != nil {
		return nil, err
	}
	if sameKey && reflect.DeepEqual(c, old.Circuit()) {
		old.systems[id] = true
		return old, nil
	}
	loaded, err := p.load(context.Background(), view, c)
	if err != nil {
		return nil, err
	}
	if old != nil {
		err = old.Close()
	}
	return &sharedKey{loaded, map[weak.Pointer[constraint.System]]bool{id: true}}, err
}
