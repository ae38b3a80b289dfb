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
	"errors"
	"reflect"
	"runtime"
	"slices"
	"weak"

	"github.com/consensys/gnark/backend"
	gnarkplonk "github.com/consensys/gnark/backend/plonk"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/plonkprover"
	"github.com/provegraph/provegraph/internal/gnark/process"
	"github.com/provegraph/provegraph/internal/gnark/solving"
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
	var key *plonkprover.Key
	if _, err := sharedKeys.Get(anchor, func(old *sharedKey) (next *sharedKey, err error) {
		next, key, err = prover.renew(old, view, system)
		return next, err
	}); err != nil {
		return nil, err
	}
	return prover.Prove(context.Background(), &Key{system, solving.ProgramOf(system), key}, fullWitness, opts...)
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
	runner, err := plonkprover.RunnerOf(graphs)
	return &Prover{runner}, err
}

var sharedKeys process.Keys[*sharedKey]

// sharedKey is a key that is loaded once for each circuit that it has been given with. Only
// one of those can be its own, but a call with another must not disturb the calls with that one.
type sharedKey struct {
	loaded   []*plonkprover.Key
	bySystem map[weak.Pointer[constraint.System]]*plonkprover.Key
}

// Close frees it.
func (k *sharedKey) Close() (err error) {
	for _, key := range k.loaded {
		err = errors.Join(err, key.Close())
	}
	return err
}

// renew returns the key to keep, and its part for the system. It closes the old one, which may be nil, if pk holds another by now.
func (p *Prover) renew(old *sharedKey, view *gnarkview.PlonkKey, system gnarkview.System) (*sharedKey, *plonkprover.Key, error) {
	kept, id := old, weak.Make(system.System)
	if old == nil || !old.loaded[0].View.Same(view) {
		kept = &sharedKey{bySystem: map[weak.Pointer[constraint.System]]*plonkprover.Key{}}
	}
	if key := kept.bySystem[id]; key != nil {
		return kept, key, nil
	}
	c, err := tableOf(system)
	if err != nil {
		return nil, nil, err
	}
	i := slices.IndexFunc(kept.loaded, func(k *plonkprover.Key) bool { return reflect.DeepEqual(c, k.Circuit()) })
	if i < 0 {
		key, err := p.load(context.Background(), view, c)
		if err != nil {
			return nil, nil, err
		}
		i, kept.loaded = len(kept.loaded), append(kept.loaded, key)
	}
	kept.bySystem[id] = kept.loaded[i]
	if old != nil && old != kept {
		err = old.Close()
	}
	return kept, kept.loaded[i], err
}
