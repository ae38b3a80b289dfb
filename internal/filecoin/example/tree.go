package example

import (
	"maps"
	"slices"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/internal/filecoin/poseidon"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
)

// tree is a Merkle tree of which only the nodes that are asked for are ever computed.
type tree struct {
	shape sector.Tree
	hash  func(children []fr.Element) fr.Element
	// given returns a node if it is not to be hashed from its children, as a leaf never is.
	// The node covers span leaves, from first on.
	given func(first, span uint64) (fr.Element, bool)
	// alike, if it is set, returns the first leaf of an equal node, so that both are hashed once.
	alike func(first, span uint64) uint64

	known map[[2]uint64]fr.Element
}

func shaNode(children []fr.Element) fr.Element {
	return sector.Hash(sector.Bytes(children[0]), sector.Bytes(children[1]))
}

func poseidonNode(children []fr.Element) fr.Element {
	return poseidon.OfArity(len(children)).Hash(children...)
}

// node returns the node that is so many levels above the leaves, and covers span of them from first on.
func (t *tree) node(height int, first, span uint64) fr.Element {
	if t.alike != nil {
		first = t.alike(first, span)
	}
	value, known := t.known[[2]uint64{first, span}]
	if known {
		return value
	}
	if value, known = t.given(first, span); !known {
		children := make([]fr.Element, t.shape[height-1])
		each := span / uint64(len(children))
		for i := range children {
			children[i] = t.node(height-1, first+uint64(i)*each, each)
		}
		value = t.hash(children)
	}
	if t.known == nil {
		t.known = map[[2]uint64]fr.Element{}
	}
	t.known[[2]uint64{first, span}] = value
	return value
}

func (t *tree) path(leaf uint64) vanilla.Path {
	p, span := vanilla.Path{Leaf: t.node(0, leaf, 1), Index: leaf}, uint64(1)
	for height, arity := range t.shape {
		parent := span * uint64(arity)
		for first := leaf - leaf%parent; first < leaf-leaf%parent+parent; first += span {
			if first != leaf-leaf%span {
				p.Siblings = append(p.Siblings, t.node(height, first, span))
			}
		}
		span = parent
	}
	p.Root = t.node(len(t.shape), 0, span)
	return p
}

// sparseTree returns a replica tree with some leaves. A subtree that has none of them is a random node.
func (r source) sparseTree(size sector.Size, leaves map[uint64]fr.Element) *tree {
	indices := slices.Sorted(maps.Keys(leaves))
	return &tree{shape: size.ReplicaTree(), hash: poseidonNode, given: func(first, span uint64) (fr.Element, bool) {
		if i, _ := slices.BinarySearch(indices, first); i == len(indices) || indices[i] >= first+span {
			return r.element(), true
		}
		return leaves[first], span == 1
	}}
}

// period is how many leaves a periodic tree has before they repeat.
const period = 64

// periodicTree returns a tree whose leaves repeat within each region of so many.
func periodicTree(shape sector.Tree, hash func([]fr.Element) fr.Element, region uint64, leaf func(i uint64) fr.Element) *tree {
	return &tree{
		shape: shape, hash: hash,
		given: func(first, span uint64) (value fr.Element, isLeaf bool) {
			if span == 1 {
				value = leaf(first)
			}
			return value, span == 1
		},
		alike: func(first, span uint64) uint64 {
			if span > region {
				return first
			}
			return first - first%region + first%region%period
		},
	}
}
