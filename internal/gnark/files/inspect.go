package files

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// Inspect knows gnark's files by their layout.
func (Family) Inspect(ctx context.Context, file family.File) (*family.Description, error) {
	kind, err := gnarkfile.KindOf(file.Path)
	switch kind {
	case gnarkfile.System:
		return inspectSystem(file.Path)
	case gnarkfile.ProvingKey:
		return inspectKey(ctx, file)
	case gnarkfile.VerifyingKey:
		vk, err := readVerifyingKey(file.Path)
		if err != nil {
			return nil, err
		}
		d := family.Describe("gnark verifying key", vk.Curve).Count("public signals", vk.Public).Count("commitments", vk.Commitments)
		if vk.Commitments == 0 { // snarkjs's form has none
			d.WithVerifyingKey(&vk.VerifyingKey.VerifyingKey)
		}
		d.Warning = vk.Warning()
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

// inspectKey reads the constraint system too, if that lies beside the key and the plan depends on it.
func inspectKey(ctx context.Context, file family.File) (*family.Description, error) {
	_, view, err := readProvingKey(file.Path)
	if err != nil {
		return nil, err
	}
	key, err := view.Groth16(view.GuessShape()) // memory depends only on the counts
	if err != nil {
		return nil, binfile.Blame(file.Path, err)
	}
	off := gpu.Reasons{gpu.PreparedPoints: "the key's constraint system is not beside it, under the extension .r1cs; with that it may be on"}
	if file.Config != nil {
		if _, system, err := readSystem(strings.TrimSuffix(file.Path, filepath.Ext(file.Path)) + ".r1cs"); err == nil {
			if exact, err := view.Groth16(system.Shape()); err == nil {
				key, off = exact, nil
				solve.AddUsefulMatrices(key, system, libcuda.ExpectsCard(file.Config.Device, file.Config.Driver), file.Path)
			}
		}
	}
	d, err := family.DescribeKey(ctx, file, "gnark proving key", key, off)
	if err != nil {
		return nil, err
	}
	return d.Count("commitments", len(view.Bases)), nil
}
