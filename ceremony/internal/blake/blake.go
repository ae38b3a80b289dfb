// Package blake is BLAKE2b-512 with a state that can be read and set, which a .ptau's records need.
//
// A ceremony hashes whole files, which only one core can work on. Processors with many integer
// units are faster in general registers than in the vectors of package blake2b, so there, generated assembly takes long writes.
package blake

//go:generate go run -C ../../../internal/lanes/generate ./blake -out ../../../ceremony/internal/blake/compress_amd64.s -stubs ../../../ceremony/internal/blake/compress_amd64.go -pkg blake

import (
	"encoding"
	"encoding/binary"
	"hash"

	"golang.org/x/crypto/blake2b"
)

// State is a hash's, as package blake2b marshals it, big-endian.
type State struct {
	Magic [3]byte
	Words [8]uint64
	// Compressed counts the bytes before the buffer's, with the low word first.
	Compressed [2]uint64
	Size       byte
	Buffer     [blake2b.BlockSize]byte
	Buffered   byte
}

// Digest is a hash without a key. Its state has a fixed size, so no conversion of that can fail.
type Digest struct{ hash.Hash }

// New returns an empty hash.
func New() Digest {
	h, _ := blake2b.New512(nil) // only a key can be refused
	return Digest{h}
}

// State returns what the hash has taken so far.
func (d Digest) State() (s State) {
	data, _ := d.Hash.(encoding.BinaryMarshaler).MarshalBinary()
	_, _ = binary.Decode(data, binary.BigEndian, &s)
	return s
}

// Set takes a result of [Digest.State], with any changes but to Magic and Size.
func (d Digest) Set(s State) {
	data, _ := binary.Append(nil, binary.BigEndian, s)
	_ = d.Hash.(encoding.BinaryUnmarshaler).UnmarshalBinary(data)
}

// Write implements [hash.Hash].
func (d Digest) Write(data []byte) (int, error) {
	const long, block = 32 << 10, blake2b.BlockSize
	if len(data) < long || kernel == nil {
		return d.Hash.Write(data)
	}
	s := d.State()
	rest := data[copy(s.Buffer[s.Buffered:], data):]
	whole := (len(rest) - 1) / block * block // the last block waits, since it may be the final one
	for _, part := range [][]byte{s.Buffer[:], rest[:whole]} {
		kernel(&s.Words, s.Compressed[0], &part[0], len(part)/block)
		s.Compressed[0] += uint64(len(part))
	}
	s.Buffered = byte(copy(s.Buffer[:], rest[whole:]))
	d.Set(s)
	return len(data), nil
}

// kernel is nil unless this processor gains by the assembly. It compresses blocks, of which there is at least one, that follow so many bytes.
var kernel func(words *[8]uint64, taken uint64, data *byte, blocks int)
