package files

import (
	"errors"
	"fmt"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	gnarkwitness "github.com/consensys/gnark/backend/witness"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

// Verify checks a proof with gnark's verifier. hashToField is one of
// [family.Layout.Hashes]. The error wraps [groth16.ErrInvalidProof] if the proof is
// wrong, and is a [*groth16.InputError] if a file is unusable.
func Verify(keyPath, publicPath, proofPath, hashToField string, warn func(string)) error {
	v, err := readVerifyingKey(keyPath)
	if err != nil {
		return err
	}
	if v.Development {
		warn(v.Warning())
	}
	public, err := gnarkfile.ReadWitness(publicPath, v.Curve, gnarkfile.Counts{Public: v.Public})
	if err != nil {
		return err
	}
	return v.verify(proofPath, func() (gnarkgroth16.Proof, error) { return gnarkfile.ReadProof(proofPath) }, public, hashToField)
}

func (k *key) Verifier() (family.Verifier, error) {
	v, err := readVerifyingKey(k.vkPath)
	v.name = "the key" // a caller has no business with its path
	return func(proof, public []byte, hashToField string) error {
		values, err := gnarkfile.ParseWitness(public, v.Curve, gnarkfile.Counts{Public: v.Public})
		if err != nil {
			return err
		}
		return v.verify("the proof", func() (gnarkgroth16.Proof, error) { return gnarkfile.ParseProof(proof) }, values, hashToField)
	}, err
}

// IsDevelopmentKey reports whether a verifying key is for development, and belongs to the proving key unless that path is "".
func IsDevelopmentKey(vkPath, pkPath string) bool {
	v, err := readVerifyingKey(vkPath)
	if err != nil || !v.Development || pkPath == "" {
		return err == nil && v.Development
	}
	pk, err := gnarkfile.OpenProvingKey(pkPath)
	return err == nil && pk.Close() == nil && pk.Key.Points.Delta2 == v.Delta2
}

// verifier is a verifying key, as a view and in gnark's own type.
type verifier struct {
	gnarkview.VerifyingKey
	own  gnarkgroth16.VerifyingKey
	name string
}

func readVerifyingKey(path string) (verifier, error) {
	vk, err := gnarkfile.ReadVerifyingKey(path)
	view, _ := gnarkview.VerifyingKeyOf(vk) // which the reader has called
	return verifier{view, vk, path}, err
}

func (v verifier) verify(proofPath string, read func() (gnarkgroth16.Proof, error), public gnarkwitness.Witness, hashToField string) error {
	if err := v.CheckSound(); err != nil {
		return binfile.Blame(v.name, err)
	}
	invalid := func(cause error) error { return fmt.Errorf("%s: %w: %w", proofPath, groth16.ErrInvalidProof, cause) }
	proof, err := read()
	switch {
	case errors.Is(err, gnarkfile.ErrBadPoint):
		return invalid(gnarkfile.ErrBadPoint)
	case err != nil:
		return err
	case proof.CurveID() != v.own.CurveID():
		return &groth16.InputError{Path: proofPath, Err: fmt.Errorf("it is not for %v, as %s is", v.Curve, v.name)}
	case gnarkview.Commitments(proof) != v.Commitments:
		return invalid(fmt.Errorf("it has %d commitments, and the key expects %d", gnarkview.Commitments(proof), v.Commitments))
	}
	h, err := newHash(hashToField, v.Curve)
	if err != nil {
		return err
	}
	if err = gnarkgroth16.Verify(proof, v.own, public, backend.WithVerifierHashToFieldFunction(h)); err == nil {
		return nil
	}
	if v.Commitments > 0 {
		err = fmt.Errorf("%w (--hash-to-field must be the prover's)", err)
	}
	return invalid(err)
}
