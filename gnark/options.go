package gnark

import (
	"errors"
	"hash"
	"sync"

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

// hashing guards every caller's hash: an option holds one instance, however many
// proofs it is passed to.
var hashing sync.Mutex

// sharedHash keeps its input, and uses the hash under it only within Sum.
type sharedHash struct {
	hash.Hash
	input []byte
}

func (h *sharedHash) Write(p []byte) (int, error) {
	h.input = append(h.input, p...)
	return len(p), nil
}

func (h *sharedHash) Reset() { h.input = nil }

func (h *sharedHash) Sum(b []byte) []byte {
	hashing.Lock()
	defer hashing.Unlock()
	defer h.Hash.Reset()
	_, _ = h.Hash.Write(h.input) // gnark's verifier goes on after an error too
	return h.Hash.Sum(b)
}
