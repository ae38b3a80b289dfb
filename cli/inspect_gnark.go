package cli

import (
	"context"

	"github.com/consensys/gnark-crypto/ecc"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnarkview"
)

// inspectGnark knows its files by their layout.
func inspectGnark(_ context.Context, file inspected) (*description, error) {
	silenceGnark()
	kind, err := gnarkfile.KindOf(file.path)
	switch kind {
	case gnarkfile.System:
		return inspectGnarkSystem(file.path)
	case gnarkfile.ProvingKey:
		return inspectGnarkKey(file.path)
	case gnarkfile.VerifyingKey:
		_, vk, err := readGnarkVerifyingKey(file.path)
		if err != nil {
			return nil, err
		}
		d := describedAs("gnark verifying key").curve(vk.Curve).count("public signals", vk.Public).count("commitments", vk.Commitments)
		if vk.Commitments == 0 { // snarkjs's form has none
			d.verifyingKey = &vk.VerifyingKey
		}
		return d, nil
	case gnarkfile.Witness:
		counts, err := gnarkfile.ReadCounts(file.path)
		return describedAs("gnark witness").count("public signals", counts.Public).count("secret inputs", counts.Secret), err
	case gnarkfile.Proof:
		proof, err := gnarkfile.ReadProof(file.path)
		if err != nil {
			return nil, err
		}
		curve := map[ecc.ID]groth16.Curve{ecc.BN254: groth16.BN254, ecc.BLS12_381: groth16.BLS12381}[proof.CurveID()]
		return describedAs("gnark proof").curve(curve).count("commitments", gnarkview.Commitments(proof)), nil
	}
	return nil, err
}

func inspectGnarkSystem(path string) (*description, error) {
	cs, err := gnarkfile.ReadSystem(path)
	if err != nil {
		return nil, err
	}
	system, err := gnarkview.SystemOf(cs)
	if err != nil {
		return nil, err
	}
	shape := system.Shape()
	return describedAs("gnark constraint system").curve(shape.Curve).count("constraints", shape.Rows).count("variables", shape.Wires).
		count("public signals", shape.Public).count("secret inputs", len(system.Secret)).count("commitments", len(shape.Commitments)), nil
}

func inspectGnarkKey(path string) (*description, error) {
	var commitments int
	_, key, err := readGnarkKey(path, func(view gnarkview.Key) gnarkview.Shape {
		commitments = len(view.Bases)
		return view.GuessShape() // memory depends only on the counts
	})
	if err != nil {
		return nil, err
	}
	d, err := describeKey("gnark proving key", key)
	if err != nil {
		return nil, err
	}
	return d.count("commitments", commitments), nil
}
