// Package circom reads circom's keys and witnesses, and reads and writes snarkjs's proofs.
//
// Every reader takes a pipe as well as a file. For a file that it cannot use
// it returns a [*groth16.InputError], which names the file and the cause and
// never quotes a value. A well-formed proof or public signal that is out of
// range gives [groth16.ErrInvalidProof] instead.
//
// No reader allocates more than a small multiple of the file's size. A binary
// file may have up to 4,096 sections, and a JSON file up to 64 MiB.
package circom

import (
	"io"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
)

// OpenKey maps a .zkey, an .arkzkey or a chunked key, which must not change until the key is closed.
func OpenKey(path string) (*groth16.ProvingKey, error) { return circom.OpenKey(path) }

// ReadWitness reads a .wtns, which must suit the key.
func ReadWitness(path string, key *groth16.ProvingKey) ([]curve.Scalar, error) {
	return circom.ReadWitness(path, key)
}

// ReadVerifyingKey reads and validates a verification_key.json.
func ReadVerifyingKey(path string) (*groth16.VerifyingKey, error) {
	return circom.ReadVerifyingKey(path)
}

// ReadProof reads a proof.json for a key on curve c.
func ReadProof(path string, c curve.Curve) (groth16.Proof, error) { return circom.ReadProof(path, c) }

// WriteProof writes a proof.json as snarkjs does.
func WriteProof(w io.Writer, proof groth16.Proof) error { return circom.WriteProof(w, proof) }

// ReadPublic reads a public.json, which must have as many signals as vk expects.
func ReadPublic(path string, vk *groth16.VerifyingKey) ([]curve.Scalar, error) {
	return circom.ReadPublic(path, vk)
}

// WritePublic writes the public signals, without the constant one, as a public.json.
func WritePublic(w io.Writer, public []curve.Scalar) error { return circom.WritePublic(w, public) }

// VerifyFiles verifies the three files that `snarkjs groth16 verify` takes, in its order.
// A key's warning goes to package slog.
func VerifyFiles(verifyingKeyPath, publicPath, proofPath string) error {
	return circom.VerifyFiles(verifyingKeyPath, publicPath, proofPath)
}
