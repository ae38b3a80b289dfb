package files

import (
	"cmp"
	"errors"
	"hash"
	"maps"
	"slices"

	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
)

func readSystem(path string) (constraint.ConstraintSystem, gnarkview.System, error) {
	r1cs, err := gnarkfile.ReadSystem(path)
	if err != nil {
		return nil, gnarkview.System{}, err
	}
	view, err := gnarkview.SystemOf(r1cs)
	return r1cs, view, binfile.Blame(path, err)
}

func readProvingKey(path string) (gnarkgroth16.ProvingKey, gnarkview.Key, error) {
	pk, err := gnarkfile.ReadProvingKey(path)
	if err != nil {
		return nil, gnarkview.Key{}, err
	}
	view, _, err := gnarkview.KeyOf(pk)
	return pk, view, binfile.Blame(path, err)
}

func newHash(name string, c curve.Curve) (hash.Hash, error) {
	h, err := gnarkfile.NewHash(cmp.Or(name, "default"), c)
	return h, binfile.Blame("", err)
}

// OpenWithMatrices reads a proving key and gives it the matrices of its constraint system, as
// package internal/prepared needs them. The verifying key's IC has a point for each wire that L lacks.
func OpenWithMatrices(keyPath, systemPath, vkPath string) (*groth16.ProvingKey, *groth16.VerifyingKey, error) {
	k := Family{}.Key(keyPath, systemPath, vkPath).(*key)
	key, err := k.readKey()
	if err != nil {
		return nil, nil, err
	}
	c, _ := k.circuit() // which readKey has read
	program, err := solve.For(c.system)
	if err == nil && program.Unknown != "" {
		err = errors.New("its key cannot be prepared, because " + program.Unknown)
	}
	if err != nil {
		return nil, nil, binfile.Blame(systemPath, err)
	}
	solve.AddMatrices(key, c.system, false)
	vk := c.vk.VerifyingKey.VerifyingKey
	vk.IC = overGamma(vk.IC, c.system.Shape(), k.view.Bases)
	return key, &vk, nil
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
