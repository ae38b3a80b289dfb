package files

import (
	"errors"
	"fmt"

	gnarkwitness "github.com/consensys/gnark/backend/witness"

	"github.com/provegraph/provegraph/pipelines/family"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"

	"github.com/provegraph/provegraph/gnark/internal/gnarkfile"
	"github.com/provegraph/provegraph/gnark/internal/gnarkview"
	"github.com/provegraph/provegraph/groth16"
)

// Verify checks a proof with gnark's verifier. hashToField is one of
// [family.Layout.Hashes]. The error wraps [groth16.ErrInvalidProof] if the proof is
// wrong, and is a [*groth16.InputError] if a file is unusable.
func Verify(keyPath, publicPath, proofPath, hashToField string) error {
	vk, view, err := readVerifyingKey(keyPath)
	if err != nil {
		return err
	}
	public, err := gnarkfile.ReadWitness(publicPath, view.Curve, gnarkfile.Counts{Public: view.Public})
	if err != nil {
		return err
	}
	read := func() (gnarkgroth16.Proof, error) { return gnarkfile.ReadProof(proofPath) }
	return verifier{keyPath, vk, view}.verify(proofPath, read, public, hashToField)
}

func (k *key) Verifier() (family.Verifier, error) {
	vk, view, err := readVerifyingKey(k.vkPath)
	if err != nil {
		return nil, err
	}
	return func(proof, public []byte, hashToField string) error {
		values, err := gnarkfile.ParseWitness(public, view.Curve, gnarkfile.Counts{Public: view.Public})
		if err != nil {
			return err
		}
		parse := func() (gnarkgroth16.Proof, error) { return gnarkfile.ParseProof(proof) }
		return verifier{"the key", vk, view}.verify("the proof", parse, values, hashToField)
	}, nil
}

type verifier struct {
	name string
	vk   gnarkgroth16.VerifyingKey
	view gnarkview.VerifyingKey
}

func (v verifier) verify(proofPath string, read func() (gnarkgroth16.Proof, error), public gnarkwitness.Witness, hashToField string) error {
	vk, view := v.vk, v.view
	if err := view.CheckSound(); err != nil {
		return about(v.name, err)
	}
	invalid := func(cause error) error { return fmt.Errorf("%s: %w: %w", proofPath, groth16.ErrInvalidProof, cause) }
	proof, err := read()
	switch {
	case errors.Is(err, gnarkfile.ErrBadPoint):
		return invalid(gnarkfile.ErrBadPoint)
	case err != nil:
		return err
	case proof.CurveID() != vk.CurveID():
		return &groth16.InputError{Path: proofPath, Err: fmt.Errorf("it is not for %v, as %s is", view.Curve, v.name)}
	case gnarkview.Commitments(proof) != view.Commitments:
		return invalid(fmt.Errorf("it has %d commitments, and the key expects %d", gnarkview.Commitments(proof), view.Commitments))
	}
	h, err := newHash(hashToField, view.Curve)
	if err != nil {
		return err
	}
	if err = gnarkgroth16.Verify(proof, vk, public, backend.WithVerifierHashToFieldFunction(h)); err == nil {
		return nil
	}
	if view.Commitments > 0 {
		err = fmt.Errorf("%w (--hash-to-field must be the prover's)", err)
	}
	return invalid(err)
}
