package circom

import (
	"cmp"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// VerifyFiles reads the three files that `snarkjs groth16 verify` takes, in its
// order, and verifies the proof. The error is a [*groth16.InputError] if any
// file is unusable, and otherwise wraps [groth16.ErrInvalidProof]. A key's warning goes to package slog.
func VerifyFiles(verifyingKeyPath, publicPath, proofPath string) error {
	return verify(jsonFile(verifyingKeyPath), jsonFile(publicPath), jsonFile(proofPath))
}

// VerifyJSON is [VerifyFiles] for the three texts in memory.
func VerifyJSON(verifyingKey, public, proof []byte) error {
	return verify(jsonText("the verification key", verifyingKey), jsonText("the public signals", public), jsonText("the proof", proof))
}

// IsRejection reports whether an error of a verifier is one for which snarkjs answers false: an invalid proof, or too few signals.
func IsRejection(err error) bool {
	count, isCount := errors.AsType[countError](err)
	return errors.Is(err, groth16.ErrInvalidProof) || isCount && count.has < count.want
}

// lastWarned holds the delta of a key, so that verifying many of its proofs logs one warning.
var lastWarned atomic.Value

func verify(keySource, publicSource, proofSource jsonSource) error {
	vk, err := readJSON(keySource, keyKind, ParseVerifyingKey)
	if err == nil {
		err = vk.CheckSound() // before an invalid proof can hide it
	}
	if err != nil {
		return err
	}
	if warning := vk.Warning(); warning != "" && lastWarned.Swap(vk.Delta2) != vk.Delta2 {
		slog.Warn("provegraph: " + warning)
	}
	claim, err := readClaim(vk, publicSource, proofSource)
	if err != nil {
		return err
	}
	return groth16.Verify(vk, claim.Public, claim.Proof)
}

// ReadClaim reads a proof and its public signals, for [groth16.Verify] or [groth16.VerifyAll]. Both
// paths may name one file that has them under "proof" and "publicSignals". Errors are those of
// [ReadPublic] and [ReadProof], and one about an unusable file comes first.
func ReadClaim(vk *groth16.VerifyingKey, publicPath, proofPath string) (groth16.Claim, error) {
	public, proof := jsonFile(publicPath), jsonFile(proofPath)
	if publicPath == proofPath { // which may be a pipe
		text, err := proof.read(proofKind)
		proof.read = func(inputfile.Kind) ([]byte, error) { return text, err }
		public = proof
	}
	return readClaim(vk, public, proof)
}

// ParseClaim is [ReadClaim] for two texts in memory.
func ParseClaim(vk *groth16.VerifyingKey, public, proof []byte) (groth16.Claim, error) {
	return readClaim(vk, jsonText("the public signals", public), jsonText("the proof", proof))
}

func readClaim(vk *groth16.VerifyingKey, publicSource, proofSource jsonSource) (groth16.Claim, error) {
	public, publicErr := readPublic(publicSource, vk)
	if publicErr != nil && !errors.Is(publicErr, groth16.ErrInvalidProof) {
		return groth16.Claim{}, publicErr
	}
	proof, proofErr := readProof(proofSource, vk.Curve)
	return groth16.Claim{Public: public, Proof: proof}, cmp.Or(proofErr, publicErr)
}
