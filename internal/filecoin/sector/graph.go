package sector

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"slices"

	"golang.org/x/crypto/blake2b"
)

// A node's label depends on nodes of its own layer, which the depth-robust graph gives,
// and on nodes of the layer before, which the expander graph gives.
const (
	DRGParents      = 6
	ExpanderParents = 8
	// LabelParents is how many labels go into a label. The parents are repeated to fill it.
	LabelParents = 37
)

// Parents returns a node's parents in the depth-robust graph, and then those in the expander.
func (r Registered) Parents(node uint64) []uint64 {
	parents := r.drgParents(node)
	for i := range uint64(ExpanderParents) {
		edge := r.permute(node*ExpanderParents + i)
		if r.version() == sealV1 {
			edge = uint64(uint32(edge)) // an overflow that the first version's sectors were sealed with
		}
		parents = append(parents, edge/ExpanderParents)
	}
	return parents
}

// LabelInputs returns the labels that are hashed into a node's label in a layer, counted
// from 0, given its parents' columns. The first layer has no expander parents.
func LabelInputs[T any](layer int, columns [][]T) []T {
	var labels []T
	for i, column := range columns {
		if i < DRGParents {
			labels = append(labels, column[layer])
		} else if layer > 0 {
			labels = append(labels, column[layer-1])
		}
	}
	for distinct := len(labels); len(labels) < LabelParents; {
		labels = append(labels, labels[len(labels)-distinct])
	}
	return labels
}

func (r Registered) graphSeed(purpose string) [32]byte {
	return sha256.Sum256(append([]byte("Filecoin_"+purpose), r.porepID()...))
}

// drgParents are the node before, and five that are sampled at distances spread evenly
// over the powers of two. Distances are measured in a graph with five nodes for each.
func (r Registered) drgParents(node uint64) []uint64 {
	const sampled = DRGParents - 1
	if node < 2 {
		return make([]uint64, DRGParents)
	}
	key := r.graphSeed("DRSample")
	binary.LittleEndian.PutUint32(key[28:], uint32(node))
	random := slices.Concat(chacha8(key, 0), chacha8(key, 1))

	var parents []uint64
	position := node * sampled
	for i := range sampled {
		farthest := min(position, 2<<(random[2*i]%uint64(bits.Len64(position-1))))
		nearest := max(2, farthest/2)
		parents = append(parents, (position-nearest-random[2*i+1]%(farthest-nearest+1))/sampled)
	}
	if r.version() == sealV1 {
		return append(parents, node-1)
	}
	return slices.Insert(parents, 0, node-1)
}

// chacha8 returns one block of ChaCha's key stream with eight rounds and a zero nonce.
// Go's own ChaCha8 generator orders and reseeds its output differently.
func chacha8(key [32]byte, block uint32) []uint64 {
	var start [16]uint32
	_, _ = binary.Decode(slices.Concat([]byte("expand 32-byte k"), key[:]), binary.LittleEndian, start[:12])
	start[12] = block
	x := start
	for round := range 8 {
		for i := range 4 {
			skew := round % 2 // columns, and then diagonals
			a, b, c, d := &x[i], &x[4+(i+skew)%4], &x[8+(i+2*skew)%4], &x[12+(i+3*skew)%4]
			for _, by := range [][2]int{{16, 12}, {8, 7}} {
				*a += *b
				*d = bits.RotateLeft32(*d^*a, by[0])
				*c += *d
				*b = bits.RotateLeft32(*b^*c, by[1])
			}
		}
	}
	out := make([]uint64, 8)
	for i := range x {
		out[i/2] |= uint64(x[i]+start[i]) << (32 * (i % 2))
	}
	return out
}

// permute shuffles the expander's edges with a three-round Feistel network. The network
// works on an even number of bits, so it is applied again until its result is an edge.
func (r Registered) permute(edge uint64) uint64 {
	keys, edges := r.graphSeed("Feistel"), r.Size.Nodes()*ExpanderParents
	half := bits.Len64(edges) / 2
	for {
		left, right := edge>>half, edge%(1<<half)
		for round := range 3 {
			key := binary.LittleEndian.Uint64(keys[8*round:])
			digest := blake2b.Sum512(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, right), key))
			left, right = right, left^binary.BigEndian.Uint64(digest[:])%(1<<half)
		}
		edge = left<<half | right
		if edge < edges {
			return edge
		}
	}
}
