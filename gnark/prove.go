package gnark

import (
	"cmp"
	"context"
	"runtime"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/process"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/gnark/solving"
)

// Prove is gnark's groth16.Prove, on a [Prover] that the whole process shares. The
// first call opens that, with the settings of the PROVEGRAPH_ variables, and it
// keeps its device until the process ends. Errors are those of [Prover.Prove].
//
// A key is loaded when it is first used, and stays until pk is unreachable or
// holds another key. Its points must not change meanwhile.
func Prove(r1cs constraint.ConstraintSystem, pk gnarkgroth16.ProvingKey, fullWitness witness.Witness, opts ...backend.ProverOption) (gnarkgroth16.Proof, error) {
	defer runtime.KeepAlive(pk)
	system, errSystem := gnarkview.SystemFor(constraint.SystemR1CS, r1cs)
	view, anchor, errKey := gnarkview.KeyOf(pk)
	if err := cmp.Or(errSystem, errKey); err != nil {
		return nil, &groth16.InputError{Err: err}
	}
	prover, err := sharedProver()
	if err != nil {
		return nil, err
	}
	loaded, err := sharedKeys.Get(anchor, func(old *loadedKey) (*loadedKey, error) { return prover.renew(old, view, system) })
	if err != nil {
		return nil, err
	}
	return prover.Prove(context.Background(), &Key{system, solving.ProgramOf(system), loaded}, fullWitness, opts...)
}

var sharedKeys process.Keys[*loadedKey]

func sharedProver() (*Prover, error) {
	graphs, err := process.Graphs()
	if err != nil {
		return nil, err
	}
	return &Prover{graphs.Prover}, nil
}

// renew returns the old key, which may be nil, if that suits. Otherwise it loads one in its place.
func (p *Prover) renew(old *loadedKey, view gnarkview.Key, system gnarkview.System) (*loadedKey, error) {
	if old != nil && old.suits(view, system) {
		return old, nil
	}
	var o gpu.LoadOptions
	isCopy := old != nil && old.isOf(view, system)
	if isCopy {
		o.Off = gpu.Reasons{gpu.PreparedPoints: "the key is used with several copies of its constraint system"}
	}
	key, err := p.load(context.Background(), view, solve.NewCircuit(system, solving.ProgramOf(system)), o)
	if err != nil {
		return nil, err
	}
	if old != nil && old.view.Same(view) { // other calls may still be proving with it
		err = key.main.Resident().Own(old.main)
	} else if old != nil {
		err = old.main.Close()
	}
	return key, err
}
