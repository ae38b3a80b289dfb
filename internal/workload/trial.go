package workload

import (
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
)

// Trial returns a new key of 2^logSize rows and a witness that satisfies it, for
// testing a device. Half of its wires are bits, so that it uses every kernel.
func Trial(c curve.Curve, logSize int) (*groth16.ProvingKey, []curve.Scalar, error) {
	circuit, err := NewCircuit(c, logSize, 0.5)
	if err != nil {
		return nil, nil, err
	}
	witness := make([]curve.Scalar, circuit.System.Variables)
	circuit.Witness(witness, 1)
	key, err := circom.Setup(circuit.System)
	return key, witness, err
}
