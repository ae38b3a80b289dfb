package files

import (
	"cmp"
	"errors"
	"hash"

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
// package gpu/prepared needs them.
func OpenWithMatrices(keyPath, systemPath string) (*groth16.ProvingKey, error) {
	_, system, err := readSystem(systemPath)
	if err != nil {
		return nil, err
	}
	program, err := solve.For(system)
	if err == nil && program.Unknown != "" {
		err = errors.New("its key cannot be prepared, because " + program.Unknown)
	}
	if err != nil {
		return nil, about(systemPath, err)
	}
	_, key, err := readProvingKey(keyPath, func(gnarkview.Key) gnarkview.Shape { return system.Shape() })
	if err == nil {
		solve.AddMatrices(key, system, false)
	}
	return key, err
}
