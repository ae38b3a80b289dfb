package files

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/cache"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/plonkprover"
	"github.com/provegraph/provegraph/internal/layout"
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
		own, err := gnarkfile.ReadVerifyingKey(file.Path)
		if err != nil {
			return nil, err
		}
		vk := newGroth16Verifier(own)
		d := family.Describe("gnark verifying key", vk.Curve).Count("public signals", vk.Public).Count("commitments", vk.Commitments)
		if vk.Commitments == 0 { // snarkjs's form has none
			d.WithVerifyingKey(&vk.VerifyingKey.VerifyingKey)
		}
		d.Warning = vk.Warning()
		return d, nil
	case gnarkfile.PlonkProvingKey:
		return inspectPlonkKey(ctx, file.Path)
	case gnarkfile.PlonkVerifyingKey:
		vk, err := gnarkfile.ReadPlonkVerifyingKey(file.Path)
		if err != nil {
			return nil, err
		}
		return describePlonkKey("gnark PLONK verifying key", vk), nil
	case gnarkfile.PlonkProof:
		proof, err := gnarkfile.ReadPlonkProof(file.Path)
		return family.Describe("gnark PLONK proof", proof.Curve).Count("commitments", proof.Commitments), err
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
	shape, kind := c.System.Shape(), "gnark constraint system"
	commitments := len(shape.Commitments) + len(c.System.PlonkCommitments())
	if c.System.IsSparse() {
		shape.Wires, kind = shape.Wires-1, "gnark PLONK constraint system"
	}
	return family.Describe(kind, shape.Curve).Count("constraints", shape.Rows).Count("variables", shape.Wires).
		Count("public signals", shape.Public).Count("secret inputs", len(c.System.Secret)).Count("commitments", commitments), nil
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
		if c, err := readCircuit(ctx, systemBeside(file.Path), cache.Dir()); err == nil && !c.System.IsSparse() {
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

func describePlonkKey(kind string, vk gnarkview.PlonkVerifyingKey) *family.Description {
	d := family.Describe(kind, vk.Curve).Count("public signals", vk.Public).Count("domain", vk.Domain.Size()).Count("commitments", len(vk.Rows))
	d.Warning = vk.Warning()
	return d
}

// inspectPlonkKey adds the memory of a proof, if the key's constraint system lies beside it.
func inspectPlonkKey(ctx context.Context, path string) (*family.Description, error) {
	pk, err := gnarkfile.OpenPlonkProvingKey(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = pk.Close() }()
	d := describePlonkKey("gnark PLONK proving key", pk.Verifying)
	c, err := readCircuit(ctx, systemBeside(path), cache.Dir())
	if err != nil || !c.System.IsSparse() {
		d.Notes = append(d.Notes, family.Note{Label: "memory", Text: "it is shown if the key's constraint system is beside it, under the extension .r1cs"})
		return d, nil
	}
	defer c.saving.Wait()
	table, err := c.table(ctx)
	if err != nil {
		return nil, binfile.Blame(c.path, err)
	}
	pair, err := plonkprover.NewPair(pk, table)
	if err != nil {
		return nil, binfile.Blame(path, errors.Unwrap(err))
	}
	host, vram, leastVRAM, streamed, err := pair.Spec.Footprint()
	solver := device.VectorBytes(1+table.Wires) + c.workingBytes()
	return d.WithFootprint(layout.Footprint{HostOnCPU: solver + host, VRAM: vram, HostOnCard: solver, LeastVRAM: leastVRAM, HostStreamed: solver + streamed}), err
}

func systemBeside(keyPath string) string {
	return strings.TrimSuffix(keyPath, filepath.Ext(keyPath)) + ".r1cs"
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
