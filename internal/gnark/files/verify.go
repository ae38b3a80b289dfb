package files

import (
	"cmp"
	"errors"
	"fmt"

	gnarkwitness "github.com/consensys/gnark/backend/witness"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
)

// A verifier is a verifying key of either proof system.
type verifier interface {
	facts() facts
	Warning() string
	CheckSound() error
	// read returns a proof's curve and commitments, and a function that runs gnark's verifier on it.
	read(proofSource) (facts, func(public gnarkwitness.Witness, hashToField string) error, error)
	belongsTo(pkPath string) bool
}

type facts struct {
	curve               curve.Curve
	public, commitments int
	development         bool
}

// A proofSource is a file, or else bytes.
type proofSource struct {
	path string
	data []byte
}

func readProof[P any](from proofSource, read func(string) (P, error), parse func([]byte) (P, error)) (P, error) {
	if from.path != "" {
		return read(from.path)
	}
	return parse(from.data)
}

func readVerifier(path string) (verifier, error) {
	plain, plonk, err := gnarkfile.ReadEitherVerifyingKey(path)
	if plonk.Own != nil {
		return plonkVerifier{plonk}, err
	}
	return newGroth16Verifier(plain), err
}

// Verify checks a proof with gnark's verifier. hashToField is one of
// [family.Layout.Hashes]. The error wraps [groth16.ErrInvalidProof] if the proof is
// wrong, and is a [*groth16.InputError] if a file is unusable.
func Verify(keyPath, publicPath, proofPath, hashToField string, warn func(string)) error {
	v, err := readVerifier(keyPath)
	if err != nil {
		return err
	}
	key := v.facts()
	if key.development {
		warn(v.Warning())
	}
	public, err := gnarkfile.ReadWitness(publicPath, key.curve, gnarkfile.Counts{Public: key.public})
	if err != nil {
		return err
	}
	return verify(v, keyPath, proofSource{path: proofPath}, public, hashToField)
}

func (k *key) Verifier() (family.Verifier, error) {
	v, err := readVerifier(k.vkPath)
	return func(proof, public []byte, hashToField string) error {
		values, err := gnarkfile.ParseWitness(public, v.facts().curve, gnarkfile.Counts{Public: v.facts().public})
		if err != nil {
			return err
		}
		return verify(v, "the key", proofSource{data: proof}, values, hashToField) // a caller has no business with its path
	}, err
}

// IsDevelopmentKey reports whether a verifying key is for development, and belongs to the proving key unless that path is "".
func IsDevelopmentKey(vkPath, pkPath string) bool {
	v, err := readVerifier(vkPath)
	return err == nil && v.facts().development && (pkPath == "" || v.belongsTo(pkPath))
}

func verify(v verifier, keyName string, from proofSource, public gnarkwitness.Witness, hashToField string) error {
	if err := v.CheckSound(); err != nil {
		return binfile.Blame(keyName, err)
	}
	key, proofName := v.facts(), cmp.Or(from.path, "the proof")
	invalid := func(cause error) error { return fmt.Errorf("%s: %w: %w", proofName, groth16.ErrInvalidProof, cause) }
	proof, check, err := v.read(from)
	switch {
	case errors.Is(err, gnarkfile.ErrBadPoint):
		return invalid(gnarkfile.ErrBadPoint)
	case err != nil:
		return err
	case proof.curve != key.curve:
		return &groth16.InputError{Path: proofName, Err: fmt.Errorf("it is not for %v, as %s is", key.curve, keyName)}
	case proof.commitments != key.commitments:
		return invalid(fmt.Errorf("it has %d commitments, and the key expects %d", proof.commitments, key.commitments))
	}
	err = check(public, hashToField)
	if _, isInput := errors.AsType[*groth16.InputError](err); err == nil || isInput {
		return err
	}
	if _, isPlonk := v.(plonkVerifier); isPlonk || key.commitments > 0 {
		err = fmt.Errorf("%w (--hash-to-field must be the prover's)", err)
	}
	return invalid(err)
}
