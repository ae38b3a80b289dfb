package gnark

import (
	"hash"
	"sync"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
)

// WithVerifyingKey has the verify stage check the proof, commitments included,
// with the prover's own hash to the field. gnark's provers ignore it.
func WithVerifyingKey(vk gnarkgroth16.VerifyingKey) backend.ProverOption {
	return func(c *backend.ProverConfig) error {
		c.KZGFoldingHash = keyCarrier{c.KZGFoldingHash, vk}
		return nil
	}
}

// keyCarrier takes a verifying key through gnark's configuration, which has no
// field for one, beside a hash that Groth16 does not use.
type keyCarrier struct {
	hash.Hash
	vk gnarkgroth16.VerifyingKey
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
