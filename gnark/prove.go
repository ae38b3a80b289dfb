package gnark

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"sync"
	"weak"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/pipelines"
)

// Prove is gnark's groth16.Prove, on a [Prover] that the whole process shares. The
// first call opens that, with the settings of the PROVEGRAPH_ variables, and it
// keeps its device until the process ends. Errors are those of [Prover.Prove].
//
// A key is loaded when it is first used, and stays until pk is unreachable or
// holds another key. Its points must not change meanwhile.
func Prove(r1cs constraint.ConstraintSystem, pk gnarkgroth16.ProvingKey, fullWitness witness.Witness, opts ...backend.ProverOption) (gnarkgroth16.Proof, error) {
	defer runtime.KeepAlive(pk)
	system, errSystem := gnarkview.SystemOf(r1cs)
	view, anchor, errKey := gnarkview.KeyOf(pk)
	if err := cmp.Or(errSystem, errKey); err != nil {
		return nil, &groth16.InputError{Err: err}
	}
	prover, err := shared.open()
	if err != nil {
		return nil, err
	}
	loaded, err := shared.placeOf(anchor).load(prover, view, system)
	if err != nil {
		return nil, err
	}
	return prover.Prove(context.Background(), &Key{system, programOf(system), loaded}, fullWitness, opts...)
}

var shared = residence{keys: map[weak.Pointer[uint64]]*resident{}}

// residence holds the prover and the keys of [Prove].
type residence struct {
	mu     sync.Mutex
	prover *Prover // nil until one has opened
	keys   map[weak.Pointer[uint64]]*resident
}

// resident has a lock of its own, so that loading one key holds up no other.
type resident struct {
	mu  sync.Mutex
	key *loadedKey // nil until one has loaded
}

func (r *resident) load(prover *Prover, view gnarkview.Key, system gnarkview.System) (*loadedKey, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.key
	if old != nil && old.suits(view, system) {
		return old, nil
	}
	var o gpu.LoadOptions
	isCopy := old != nil && old.isOf(view, system)
	if isCopy {
		o.Off = gpu.Reasons{gpu.PreparedPoints: "the key is used with several copies of its constraint system"}
	}
	key, err := prover.load(context.Background(), view, solve.NewCircuit(system, programOf(system)), o)
	if err != nil {
		return nil, err
	}
	r.key = key
	if isCopy { // other calls may still be proving with it
		err = key.main.Resident().Own(old.main)
	} else if old != nil {
		err = old.main.Close()
	}
	return key, err
}

func (r *residence) open() (*Prover, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.prover != nil {
		return r.prover, nil
	}
	config, err := pipelines.Load(pipelines.Sources{Environ: os.Environ()})
	if err == nil {
		r.prover, err = Open(Options{Config: config})
	}
	return r.prover, err
}

func (r *residence) placeOf(anchor *uint64) *resident {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := weak.Make(anchor)
	if r.keys[id] == nil {
		r.keys[id] = new(resident)
		runtime.AddCleanup(anchor, r.drop, id)
	}
	return r.keys[id]
}

// drop frees a key that nobody can prove with any more, so it does not block.
func (r *residence) drop(id weak.Pointer[uint64]) {
	r.mu.Lock()
	place := r.keys[id]
	delete(r.keys, id)
	r.mu.Unlock()
	place.mu.Lock()
	defer place.mu.Unlock()
	if place.key != nil {
		_ = place.key.main.Close() // there is no caller to tell
	}
}
