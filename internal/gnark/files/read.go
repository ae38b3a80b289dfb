package files

import (
	"cmp"
	"context"
	"errors"
	"hash"
	"maps"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

func newHash(name string, c curve.Curve) (hash.Hash, error) {
	h, err := gnarkfile.NewHash(cmp.Or(name, "default"), c)
	return h, binfile.Blame("", err)
}

// OpenWithMatrices reads a proving key and gives it the matrices of its constraint system, as
// package internal/prepared needs them. The verifying key's IC has a point for each wire that L lacks.
func OpenWithMatrices(ctx context.Context, keyPath, systemPath, vkPath string) (*groth16.ProvingKey, *groth16.VerifyingKey, error) {
	files := Family{}.Key(keyPath, systemPath, vkPath).(*key)
	defer func() { _ = files.Close() }()
	if err := files.Open(ctx); err != nil {
		return nil, nil, err
	}
	k, ok := files.own.(*groth16Key)
	if !ok {
		return nil, nil, binfile.Blame(keyPath, errors.New("it is a key for PLONK, which has nothing to prepare"))
	}
	if reason := k.circuit.Program.Unknown; reason != "" {
		return nil, nil, binfile.Blame(systemPath, errors.New("its key cannot be prepared, because "+reason))
	}
	view, err := k.pk.Key.ReadBases(gnarkview.OnCPU)
	key, vk := *k.common.Proving, k.vk.VerifyingKey.VerifyingKey
	key.Backing = nil
	binfile.WrapPoints(&key, func(g curve.Group, source curve.PointSource) (points curve.PointSource) {
		if err == nil {
			points, err = binfile.ReadAll(key.Curve, g, source)
		}
		return points
	})
	if err != nil {
		return nil, nil, err
	}
	vk.IC = overGamma(vk.IC, k.circuit.System.Shape(), view.Bases)
	return &key, &vk, k.circuit.withMatrices(ctx).AddMatrices(&key, 3)
}

// overGamma merges IC, which ends with the commitments' own wires, with the points of the committed wires.
func overGamma(ic curve.Points, shape gnarkview.Shape, bases []gnarkview.Basis) curve.Points {
	points := map[int][]byte{}
	for i, c := range shape.Commitments {
		points[c.CommitmentIndex] = ic.At(1 + shape.Public + i).Bytes()
		for j, wire := range c.PrivateCommitted {
			points[wire] = bases[i].Commit.(curve.Points).Slice(j, j+1).Data
		}
	}
	ic.Data = slices.Clone(ic.Slice(0, 1+shape.Public).Data)
	for _, wire := range slices.Sorted(maps.Keys(points)) {
		ic.Data = append(ic.Data, points[wire]...)
	}
	return ic
}
