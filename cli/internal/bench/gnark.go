package bench

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/consensys/gnark/logger"
	"github.com/rs/zerolog"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/internal/workload"
)

// gnarkCircuit is a generated circuit in gnark's front end, row for row.
type gnarkCircuit struct {
	Seed frontend.Variable `gnark:",public"`
	Bits []frontend.Variable

	circuit   *workload.Circuit
	committed float64 // the share of the wires
}

func (g *gnarkCircuit) Define(api frontend.API) error {
	wires, bits := make([]frontend.Variable, g.circuit.System.Variables), g.Bits
	wires[1] = g.Seed
	for v := 2; v < len(wires); v++ {
		if p, q, ok := g.circuit.Gate(v); ok {
			wires[v] = api.Mul(wires[p], api.Add(wires[p], wires[q]))
		} else {
			api.AssertIsBoolean(bits[0])
			wires[v], bits = bits[0], bits[1:]
		}
	}
	api.Println("solved") // the solver's last act is to print, which stops its clock
	private := wires[2:]
	if n := int(g.committed * float64(len(private))); n > 0 {
		commitment, err := api.(frontend.Committer).Commit(private[:n]...)
		if err != nil {
			return err
		}
		api.AssertIsDifferent(commitment, 0)
	}
	return nil
}

func assignGnark(circuit *workload.Circuit, values []curve.Scalar) *gnarkCircuit {
	g := &gnarkCircuit{Seed: values[1].Big(), circuit: circuit}
	for v := 2; v < len(values); v++ {
		if _, _, ok := circuit.Gate(v); !ok {
			g.Bits = append(g.Bits, values[v][0])
		}
	}
	return g
}

// gnarkContenders sets the circuit up once, for gnark's own prover and for package
// gnark's. done frees the latter's key.
func gnarkContenders(
	ctx context.Context, s Setting, circuit *workload.Circuit, values [2][]curve.Scalar, committed float64,
) (both []contender, done func(), err error) {
	logger.Disable()
	field, blank := circuit.System.Curve.Modulus(), assignGnark(circuit, values[0])
	blank.committed = committed
	system, err := frontend.Compile(field, r1cs.NewBuilder, blank, frontend.IgnoreUnconstrainedInputs(), frontend.WithCapacity(len(values[0])))
	if err != nil {
		return nil, nil, err
	}
	var trial gnarkTrial
	for i := range trial.full {
		if trial.full[i], err = frontend.NewWitness(assignGnark(circuit, values[i]), field); err != nil {
			return nil, nil, err
		}
		if trial.public[i], err = trial.full[i].Public(); err != nil {
			return nil, nil, err
		}
	}

	prover, err := gnark.Open(gnark.Options{Config: s.Config, Backend: s.Backend, TracerProvider: s.Tracer})
	if err != nil {
		return nil, nil, err
	}
	var loaded *gnark.Key
	var key gnarkgroth16.ProvingKey
	if key, trial.verifyingKey, err = prover.Setup(ctx, system); err == nil {
		loaded, err = prover.LoadKey(ctx, system, key)
	}
	if err != nil {
		return nil, nil, errors.Join(err, prover.Close())
	}
	return []contender{
		trial.contender("gnark", func(_ context.Context, w witness.Witness, option backend.ProverOption) (gnarkgroth16.Proof, error) {
			return gnarkgroth16.Prove(system, key, w, option)
		}),
		trial.contender("provegraph, gnark's key", func(ctx context.Context, w witness.Witness, option backend.ProverOption) (gnarkgroth16.Proof, error) {
			return prover.Prove(ctx, loaded, w, gnark.WithUncheckedProof(), option)
		}),
	}, func() { _, _ = prover.Close(), loaded.Close() }, nil
}

// gnarkTrial is what both provers get, and what checks them.
type gnarkTrial struct {
	verifyingKey gnarkgroth16.VerifyingKey
	full, public [2]witness.Witness
}

func (t *gnarkTrial) contender(name string, prove func(context.Context, witness.Witness, backend.ProverOption) (gnarkgroth16.Proof, error)) contender {
	var mu sync.Mutex
	var checks []func() error
	var solving, rest []time.Duration
	return contender{
		name: name,
		prove: func(ctx context.Context, i int) error {
			var clock solverClock
			start := time.Now()
			proof, err := prove(ctx, t.full[i%2], backend.WithSolverOptions(clock.start))
			took := time.Since(start)
			mu.Lock()
			defer mu.Unlock()
			solving, rest = append(solving, clock.took), append(rest, took-clock.took)
			checks = append(checks, func() error { return gnarkgroth16.Verify(proof, t.verifyingKey, t.public[i%2]) })
			return errors.Join(err, context.Cause(ctx))
		},
		check: func() (err error) {
			for _, check := range checks {
				err = errors.Join(err, check())
			}
			checks = nil
			return err
		},
		parts: func(proofs int) (time.Duration, time.Duration) {
			return median(solving[len(solving)-proofs:]), median(rest[len(rest)-proofs:])
		},
	}
}

// solverClock times the solver inside either prover: from when it reads its
// options until it prints the circuit's log.
type solverClock struct {
	started time.Time
	took    time.Duration
}

func (c *solverClock) start(config *solver.Config) error {
	c.started, config.Logger = time.Now(), zerolog.New(c)
	return nil
}

func (c *solverClock) Write(line []byte) (int, error) {
	c.took = time.Since(c.started)
	return len(line), nil
}
