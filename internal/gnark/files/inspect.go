package files

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/cache"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// Inspect knows gnark's files by their layout.
func (Family) Inspect(ctx context.Context, file family.File) (*family.Description, error) {
	kind, err := gnarkfile.KindOf(file.Path)
	switch kind {
	case gnarkfile.System:
		return inspectSystem(ctx, file.Path)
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

func inspectSystem(ctx context.Context, path string) (*family.Description, error) {
	c, err := readCircuit(ctx, path, cache.Dir())
	if err != nil {
		return nil, err
	}
	shape := c.System.Shape()
	return family.Describe("gnark constraint system", shape.Curve).Count("constraints", shape.Rows).Count("variables", shape.Wires).
		Count("public signals", shape.Public).Count("secret inputs", len(c.System.Secret)).Count("commitments", len(shape.Commitments)), nil
}

// inspectKey reads the constraint system too, if that lies beside the key and the plan depends on it.
func inspectKey(ctx context.Context, file family.File) (*family.Description, error) {
	pk, err := gnarkfile.OpenProvingKey(file.Path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = pk.Close() }()
	view := pk.Key
	key, err := view.Groth16(view.GuessShape()) // memory depends only on the counts
	if err != nil {
		return nil, binfile.Blame(file.Path, err)
	}
	off := gpu.Reasons{gpu.PreparedPoints: "the key's constraint system is not beside it, under the extension .r1cs; with that it may be on"}
	if file.Config != nil {
		if c, err := readCircuit(ctx, strings.TrimSuffix(file.Path, filepath.Ext(file.Path))+".r1cs", cache.Dir()); err == nil {
			defer c.saving.Wait()
			onCard := libcuda.ExpectsCard(file.Config.Device, file.Config.Driver)
			if exact, err := view.Groth16(c.System.Shape()); err == nil && c.withMatrices(ctx).AddMatrices(exact, c.UsefulMatrices(exact, onCard, file.Path)) == nil {
				key, off = exact, nil
			}
		}
		if err := checkPoints(ctx, view); err != nil {
			return nil, err
		}
	}
	d, err := family.DescribeKey(ctx, file, "gnark proving key", key, off)
	if err != nil {
		return nil, err
	}
	return d.Count("commitments", len(view.Bases)), nil
}

// checkPoints refuses what loading the key would.
func checkPoints(ctx context.Context, view gnarkview.Key) error {
	_, err := view.ReadBases(gnarkview.OnCPU)
	binfile.WrapPoints(&view.Points, func(g curve.Group, source curve.PointSource) curve.PointSource {
		if err == nil {
			err = view.CheckList(ctx, gnarkview.OnCPU, g, source)
		}
		return source
	})
	return err
}
