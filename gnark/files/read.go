package files

import (
	"cmp"
	"errors"
	"hash"
	"maps"
	"slices"

	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/gnark/internal/gnarkfile"
	"github.com/provegraph/provegraph/gnark/internal/gnarkview"
	"github.com/provegraph/provegraph/gnark/internal/solve"
	"github.com/provegraph/provegraph/groth16"
)

// about blames a file for an error. It leaves nil alone.
func about(path string, err error) error {
	if err == nil {
		return nil
	}
	return &groth16.InputError{Path: path, Err: err}
}

func readSystem(path string) (constraint.ConstraintSystem, gnarkview.System, error) {
	r1cs, err := gnarkfile.ReadSystem(path)
	if err != nil {
		return nil, gnarkview.System{}, err
	}
	view, err := gnarkview.SystemOf(r1cs)
	return r1cs, view, about(path, err)
}

func readVerifyingKey(path string) (gnarkgroth16.VerifyingKey, gnarkview.VerifyingKey, error) {
	vk, err := gnarkfile.ReadVerifyingKey(path)
	if err != nil {
		return nil, gnarkview.VerifyingKey{}, err
	}
	view, err := gnarkview.VerifyingKeyOf(vk)
	return vk, view, about(path, err)
}

// readProvingKey checks a key against its circuit's shape.
func readProvingKey(path string, shape func(gnarkview.Key) gnarkview.Shape) (gnarkgroth16.ProvingKey, *groth16.ProvingKey, error) {
	pk, err := gnarkfile.ReadProvingKey(path)
	if err != nil {
		return nil, nil, err
	}
	view, _, err := gnarkview.KeyOf(pk)
	if err != nil {
		return nil, nil, about(path, err)
	}
	key, err := view.Groth16(shape(view))
	return pk, key, about(path, err)
}

func newHash(name string, c groth16.Curve) (hash.Hash, error) {
	h, err := gnarkfile.NewHash(cmp.Or(name, "default"), c)
	return h, about("", err)
}

// OpenWithMatrices reads a proving key and gives it the matrices of its constraint system, as
// package gpu/prepared needs them. The verifying key's IC has a point for each wire that L lacks.
func OpenWithMatrices(keyPath, systemPath, vkPath string) (*groth16.ProvingKey, *groth16.VerifyingKey, error) {
	_, system, err := readSystem(systemPath)
	if err != nil {
		return nil, nil, err
	}
	program, err := solve.For(system)
	if err == nil && program.Unknown != "" {
		err = errors.New("its key cannot be prepared, because " + program.Unknown)
	}
	if err != nil {
		return nil, nil, about(systemPath, err)
	}
	shape := system.Shape()
	var bases []gnarkview.Basis
	_, key, err := readProvingKey(keyPath, func(view gnarkview.Key) gnarkview.Shape {
		bases = view.Bases
		return shape
	})
	if err != nil {
		return nil, nil, err
	}
	vk, view, err := readVerifyingKey(vkPath)
	if err == nil {
		err = about(vkPath, gnarkview.CheckPair(key, len(bases), vk))
	}
	if err != nil {
		return nil, nil, err
	}
	solve.AddMatrices(key, system, false)
	view.IC = overGamma(view.IC, shape, bases)
	return key, &view.VerifyingKey, nil
}

// overGamma merges IC, which ends with the commitments' own wires, with the points of the committed wires.
func overGamma(ic groth16.Points, shape gnarkview.Shape, bases []gnarkview.Basis) groth16.Points {
	points := map[int][]byte{}
	for i, c := range shape.Commitments {
		points[c.CommitmentIndex] = ic.At(1 + shape.Public + i).Bytes()
		for j, wire := range c.PrivateCommitted {
			points[wire] = bases[i].Commit.Slice(j, j+1).Data
		}
	}
	ic.Data = slices.Clone(ic.Slice(0, 1+shape.Public).Data)
	for _, wire := range slices.Sorted(maps.Keys(points)) {
		ic.Data = append(ic.Data, points[wire]...)
	}
	return ic
}
