package files

import (
	"context"

	"github.com/provegraph/provegraph/gnark/internal/gnarkfile"
	"github.com/provegraph/provegraph/gnark/internal/gnarkview"
	"github.com/provegraph/provegraph/pipelines/family"
)

// Inspect knows gnark's files by their layout.
func (Family) Inspect(_ context.Context, file family.File) (*family.Description, error) {
	kind, err := gnarkfile.KindOf(file.Path)
	switch kind {
	case gnarkfile.System:
		return inspectSystem(file.Path)
	case gnarkfile.ProvingKey:
		return inspectKey(file.Path)
	case gnarkfile.VerifyingKey:
		_, vk, err := readVerifyingKey(file.Path)
		if err != nil {
			return nil, err
		}
		d := family.Describe("gnark verifying key", vk.Curve).Count("public signals", vk.Public).Count("commitments", vk.Commitments)
		if vk.Commitments == 0 { // snarkjs's form has none
			d.VerifyingKey = &vk.VerifyingKey
		}
		return d, nil
	case gnarkfile.Witness:
		counts, err := gnarkfile.ReadCounts(file.Path)
		return family.Describe("gnark witness", 0).Count("public signals", counts.Public).Count("secret inputs", counts.Secret), err
	case gnarkfile.Proof:
		proof, err := gnarkfile.ReadProof(file.Path)
		if err != nil {
			return nil, err
		}
		return family.Describe("gnark proof", gnarkview.CurveOf(proof.CurveID())).Count("commitments", gnarkview.Commitments(proof)), nil
	}
	return nil, err
}

func inspectSystem(path string) (*family.Description, error) {
	_, system, err := readSystem(path)
	if err != nil {
		return nil, err
	}
	shape := system.Shape()
	return family.Describe("gnark constraint system", shape.Curve).Count("constraints", shape.Rows).Count("variables", shape.Wires).
		Count("public signals", shape.Public).Count("secret inputs", len(system.Secret)).Count("commitments", len(shape.Commitments)), nil
}

func inspectKey(path string) (*family.Description, error) {
	var commitments int
	_, key, err := readProvingKey(path, func(view gnarkview.Key) gnarkview.Shape {
		commitments = len(view.Bases)
		return view.GuessShape() // memory depends only on the counts
	})
	if err != nil {
		return nil, err
	}
	d, err := family.DescribeKey("gnark proving key", key)
	if err != nil {
		return nil, err
	}
	return d.Count("commitments", commitments), nil
}
