package sector

import (
	"crypto/sha256"
	"encoding/binary"
	"math/big"
	"math/bits"
	"slices"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/chacha20"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/filecoin/poseidon"
)

// Bytes returns an element as Filecoin stores it: little-endian.
func Bytes(e fr.Element) []byte {
	var b [fr.Bytes]byte
	fr.LittleEndian.PutElement(&b, e)
	return b[:]
}

// Hash returns the SHA-256 of some parts, cut to 254 bits so that it is a field element.
func Hash(parts ...[]byte) fr.Element {
	digest := sha256.Sum256(slices.Concat(parts...))
	digest[31] &= 0x3f
	e, _ := fr.LittleEndian.Element(&digest)
	return e
}

// ReplicaID returns the id that ties a replica to its miner, its sector and its data.
func (r Registered) ReplicaID(miner, number uint64, ticket [32]byte, commD fr.Element) fr.Element {
	prover := make([]byte, 32)
	binary.PutUvarint(prover, miner)
	return Hash(prover, binary.BigEndian.AppendUint64(nil, number), ticket[:], Bytes(commD), r.porepID())
}

// SealChallenges returns the nodes that one partition of a PoRep opens.
func (r Registered) SealChallenges(replicaID, commR fr.Element, seed [32]byte, partition int) []uint64 {
	nodes := make([]uint64, r.Parts())
	for i := range nodes {
		j, draw := uint32(partition*len(nodes)+i), make([]byte, 32)
		if r.Synthetic() {
			// The seed selects among challenges that were drawn when the sector was sealed.
			index := make([]byte, 4)
			syntheticStream(index, "Selection", replicaID, seed[:], 4*j)
			syntheticStream(draw, "Generation", replicaID, Bytes(commR), 32*(binary.LittleEndian.Uint32(index)%uint32(min(r.Size.Nodes(), 1<<18))))
		} else {
			digest := sha256.Sum256(binary.LittleEndian.AppendUint32(slices.Concat(Bytes(replicaID), seed[:]), j))
			draw = digest[:]
		}
		n := arith.LittleEndian(draw)
		nodes[i] = n.Mod(n, new(big.Int).SetUint64(r.Size.Nodes()-1)).Uint64() + 1 // node 0 is never challenged
	}
	return nodes
}

// syntheticStream fills dst from an offset of one of synthetic PoRep's two key streams.
// dst must not cross a block.
func syntheticStream(dst []byte, purpose string, replicaID fr.Element, salt []byte, offset uint32) {
	// These fail only for sizes of key and nonce that are not used here.
	mac, _ := blake2b.New256([]byte("filecoin.io|PoRep|1|Synthetic|1|" + purpose))
	_, _ = mac.Write(slices.Concat(Bytes(replicaID), salt))
	cipher, _ := chacha20.NewUnauthenticatedCipher(mac.Sum(nil), []byte("synth-porep\x00"))
	var block [64]byte
	cipher.SetCounter(offset / 64)
	cipher.XORKeyStream(block[:], block[:])
	copy(dst, block[offset%64:])
}

// PoStChallenges returns the nodes that a PoSt opens in one sector. position is the
// sector's place among all those of the proof, which only early versions depend on.
func (r Registered) PoStChallenges(randomness [32]byte, sectorID, position uint64) []uint64 {
	nodes := make([]uint64, WindowChallenges)
	if r.Kind == Winning {
		nodes = make([]uint64, r.Parts())
	}
	if r.version() == windowV1_1 {
		position = 0
	}
	prefix := binary.LittleEndian.AppendUint64(randomness[:], sectorID)
	for i := range nodes {
		digest := sha256.Sum256(binary.LittleEndian.AppendUint64(prefix, position*uint64(len(nodes))+uint64(i)))
		nodes[i] = binary.LittleEndian.Uint64(digest[:]) % r.Size.Nodes()
	}
	return nodes
}

// UpdateDraws says how a sector update draws its challenges: each takes so many bits of
// a Poseidon digest, and each partition takes so many digests.
func (c Circuit) UpdateDraws() (bitsEach, perDigest, digests int) {
	bitsEach = c.Size.Depth() - bits.TrailingZeros(uint(c.Partitions()))
	perDigest = (fr.Bits - 1) / bitsEach
	return bitsEach, perDigest, (c.Parts() + perDigest - 1) / perDigest
}

// UpdateChallenges returns the nodes that one partition of a sector update opens. They
// all lie in that partition's share of the sector.
func (c Circuit) UpdateChallenges(commRNew fr.Element, partition int) []uint64 {
	bitsEach, perDigest, digests := c.UpdateDraws()
	nodes := make([]uint64, c.Parts())
	for i := range nodes {
		digest := poseidon.Randomness().Hash(commRNew, fr.NewElement(uint64(partition*digests+i/perDigest)))
		n := digest.BigInt(new(big.Int))
		nodes[i] = n.Rsh(n, uint(i%perDigest*bitsEach)).Uint64()%(1<<bitsEach) | uint64(partition)<<bitsEach
	}
	return nodes
}
