package bench

import (
	"context"
	"errors"
	"sync"

	"github.com/consensys/gnark-crypto/ecc"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/consensys/gnark/logger"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/workload"
)

// gnarkCircuit is a generated circuit in gnark's front end, row for row.
type gnarkCircuit struct {
	Seed frontend.Variable `gnark:",public"`
	Bits []frontend.Variable

	circuit *workload.Circuit
}

func (g *gnarkCircuit) Define(api frontend.API) error {
	wires, bits := make([]frontend.Variable, g.circuit.System.Variables), g.Bits
	wires[1] = g.Seed
	for v := 2; v < len(wires); v++ {
		if p, q, ok := g.circuit.Gate(v); ok {
			wires[v] = api.Mul(wires[p], api.Add(wires[p], wires[q]))
		} else {
			api.AssertIsBoolean(bits[0])
			bits = bits[1:]
		}
	}
	return nil
}

func assignGnark(circuit *workload.Circuit, values []groth16.Scalar) *gnarkCircuit {
	g := &gnarkCircuit{Seed: values[1].Big(), circuit: circuit}
	for v := 2; v < len(values); v++ {
		if _, _, ok := circuit.Gate(v); !ok {
			g.Bits = append(g.Bits, values[v][0])
		}
	}
	return g
}

// gnarkContender sets the circuit up for gnark's own prover.
func gnarkContender(circuit *workload.Circuit, values [2][]groth16.Scalar) (contender, error) {
	logger.Disable()
	field := ecc.BN254.ScalarField()
	if circuit.System.Curve == groth16.BLS12381 {
		field = ecc.BLS12_381.ScalarField()
	}
	system, err := frontend.Compile(field, r1cs.NewBuilder, assignGnark(circuit, values[0]), frontend.IgnoreUnconstrainedInputs())
	if err != nil {
		return contender{}, err
	}
	key, verifyingKey, err := gnarkgroth16.Setup(system)
	if err != nil {
		return contender{}, err
	}
	var full, public [2]witness.Witness
	for i := range full {
		if full[i], err = frontend.NewWitness(assignGnark(circuit, values[i]), field); err != nil {
			return contender{}, err
		}
		if public[i], err = full[i].Public(); err != nil {
			return contender{}, err
		}
	}

	var mu sync.Mutex
	var checks []func() error
	return contender{
		name: "gnark",
		prove: func(ctx context.Context, i int) error {
			proof, err := gnarkgroth16.Prove(system, key, full[i%2])
			mu.Lock()
			defer mu.Unlock()
			checks = append(checks, func() error { return gnarkgroth16.Verify(proof, verifyingKey, public[i%2]) })
			return errors.Join(err, context.Cause(ctx))
		},
		check: func() (err error) {
			for _, check := range checks {
				err = errors.Join(err, check())
			}
			checks = nil
			return err
		},
	}, nil
}
