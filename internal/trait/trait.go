// Package trait has what the families' sources and first stages can do beyond the interfaces of package stages.
package trait

import (
	"context"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
)

// Sized is a synthesizer that works in memory of its own, which the
// graph admits against host memory together with the witness.
type Sized interface {
	// WorkingBytes bounds what Synthesize uses beside dst, and frees before it
	// returns. It must always give the same number.
	WorkingBytes() int64
}

// Dividing is a synthesizer that can take its inversions from package lockstep.
type Dividing interface {
	// Divides reports whether it has any, and takes about the same time for every input.
	Divides() bool
}

// Packed is a synthesizer that can also write its witness in the form of
// the key's Packing, which saves host memory and most of the upload.
type Packed interface {
	// SynthesizePacked must write all of dst, and must not keep it. It gets no memory
	// for a [Sized]'s work.
	SynthesizePacked(ctx context.Context, key *groth16.ProvingKey, dst []curve.Scalar) error
}

// Masked is a source whose witness may have random values, so that two of its proofs differ even with one blinding.
type Masked interface {
	IsMasked() bool
}

// A Verifier checks proofs as [groth16.VerifyAll] does. Proofs are checked together if their verifiers are equal.
type Verifier interface {
	VerifyAll([]groth16.Claim) []error
}

// Verifying is a source whose proof is not checked with the key's own verifying key.
type Verifying interface {
	// Verifier returns a comparable value, or nil to leave the proof unchecked.
	Verifier() Verifier
}

// KeyVerifier is the usual [Verifier].
type KeyVerifier struct{ Key *groth16.VerifyingKey }

// VerifyAll implements [Verifier].
func (v KeyVerifier) VerifyAll(claims []groth16.Claim) []error {
	if len(claims) == 1 { // which needs no weight
		return []error{groth16.Verify(v.Key, claims[0].Public, claims[0].Proof)}
	}
	return groth16.VerifyAll(v.Key, claims)
}

// Reading is the capability of a first stage to take a command's argument as the path of a file, which the
// command then checks before it loads the key. Any other first stage gets the argument untouched, as a stages.WitnessFile.
type Reading string

// What the file holds.
const (
	ReadsWitness Reading = "reads a witness"
	ReadsInput   Reading = "reads a calculator's input"
)

func (r Reading) String() string { return string(r) }
