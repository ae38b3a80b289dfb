package gnark

import (
	"errors"
	"hash"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
)

// WithVerifyingKey has the proof checked before it is returned, commitments included,
// with the prover's own hash to the field. gnark's provers ignore it.
func WithVerifyingKey(vk gnarkgroth16.VerifyingKey) backend.ProverOption {
	return carry(checking{vk: vk})
}

// WithUncheckedProof is for a caller that has no verifying key. Only the proof's points are then checked, so
// a stale or damaged key, or a faulty card, may give an invalid proof and no error. gnark's provers ignore it.
func WithUncheckedProof() backend.ProverOption { return carry(checking{unchecked: true}) }

var errNoVerifyingKey = errors.New("a proof is verified before it is returned: pass gnark.WithVerifyingKey(vk), or else gnark.WithUncheckedProof()")

// checking takes one of those options through gnark's configuration, which has no
// field for it, beside a hash that Groth16 does not use.
type checking struct {
	hash.Hash
	vk        gnarkgroth16.VerifyingKey
	unchecked bool
}

func carry(c checking) backend.ProverOption {
	return func(config *backend.ProverConfig) error {
		config.KZGFoldingHash = checking{config.KZGFoldingHash, c.vk, c.unchecked}
		return nil
	}
}
