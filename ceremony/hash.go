package ceremony

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash"
	"math/big"
	"slices"
	"strings"

	"golang.org/x/crypto/blake2b"

	"github.com/provegraph/provegraph/ceremony/internal/blake"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// Hash is a BLAKE2b-512 hash.
type Hash [blake2b.Size]byte

// String returns four lines of four groups of hex digits, as snarkjs prints a hash.
func (h Hash) String() string {
	var lines []string
	for line := range slices.Chunk(h[:], 16) {
		lines = append(lines, fmt.Sprintf("%x %x %x %x", line[:4], line[4:8], line[8:12], line[12:]))
	}
	return strings.Join(lines, "\n")
}

func newHash(first ...[]byte) hash.Hash {
	h := hash.Hash(blake.New())
	for _, data := range first {
		h.Write(data)
	}
	return h
}

func sumOf(h hash.Hash) Hash { return Hash(h.Sum(nil)) }

// whole encodes points as big-endian plain coordinates, with infinity as zeros.
func whole(points curve.Points) []byte {
	encoded := make([]byte, len(points.Data))
	arith.ID(points.Curve).Lists(int(points.Group)).Marshal(encoded, points.Data)
	return encoded
}

// compressed encodes each point as its x, with a flag in the first byte for infinity or for the larger y.
// The flags are the same on both curves.
func compressed(points curve.Points) []byte {
	const larger, infinity = 0x80, 0x40
	c, encoded := points.Curve, whole(points)
	size, base := c.PointSize(points.Group)/2, c.PointSize(curve.G1)/2
	half, zero := new(big.Int).Rsh(arith.ID(c).Group(1).BaseModulus(), 1).FillBytes(make([]byte, base)), make([]byte, base)
	for i := range points.Len() {
		x, y := encoded[2*i*size:][:size], encoded[(2*i+1)*size:][:size]
		deciding := y[:base]
		if bytes.Equal(deciding, zero) {
			deciding = y[size-base:]
		}
		if bytes.Equal(deciding, zero) {
			x[0] = infinity
		} else if bytes.Compare(deciding, half) > 0 {
			x[0] |= larger
		}
		copy(encoded[i*size:], x)
	}
	return encoded[:len(encoded)/2]
}

// partialHash is BLAKE2b's state as a .ptau's record holds it, little-endian.
type partialHash struct {
	Buffer               [blake2b.BlockSize]byte
	Words                [8]uint64
	Compressed, Buffered uint64
	_                    uint64
}

// A record has the size of that struct, so neither conversion below can fail.

// suspend takes a hash from [newHash].
func suspend(h hash.Hash) (record [216]byte) {
	s := h.(blake.Digest).State()
	p := partialHash{Words: s.Words, Compressed: s.Compressed[0], Buffered: uint64(s.Buffered)}
	copy(p.Buffer[:], s.Buffer[:s.Buffered])
	_, _ = binary.Encode(record[:], binary.LittleEndian, p)
	return record
}

// resume reports false unless the hash has taken so many bytes, which must not fill their last block.
// snarkjs 0.7.6 writes only the low 32 bits of that count.
func resume(record [216]byte, length uint64) (hash.Hash, bool) {
	var p partialHash
	_, _ = binary.Decode(record[:], binary.LittleEndian, &p)
	h := blake.New()
	s, buffered := h.State(), length%blake2b.BlockSize
	s.Words, s.Compressed[0], s.Buffer, s.Buffered = p.Words, length-buffered, p.Buffer, byte(buffered)
	h.Set(s)
	return h, p.Buffered == buffered && (p.Compressed == s.Compressed[0] || p.Compressed == uint64(uint32(s.Compressed[0])))
}
