package solving

import (
	"hash"
	"slices"
	"sync"
)

// hashing guards every caller's hash: an option holds one instance, however many
// proofs it is passed to.
var hashing sync.Mutex

// Share returns a hash with a state of its own, which uses h only for a moment at a time.
func Share(h hash.Hash) hash.Hash { return &sharedHash{Hash: h} }

// sharedHash keeps its writes apart, since a hash over a field pads each of them.
type sharedHash struct {
	hash.Hash
	writes [][]byte
}

// Write refuses what the hash under it would.
func (h *sharedHash) Write(p []byte) (int, error) {
	hashing.Lock()
	defer hashing.Unlock()
	defer h.Hash.Reset()
	n, err := h.Hash.Write(p)
	h.writes = append(h.writes, slices.Clone(p))
	return n, err
}

func (h *sharedHash) Reset() { h.writes = nil }

func (h *sharedHash) Sum(b []byte) []byte {
	hashing.Lock()
	defer hashing.Unlock()
	defer h.Hash.Reset()
	for _, p := range h.writes {
		_, _ = h.Hash.Write(p) // Write has reported any error
	}
	return h.Hash.Sum(b)
}
