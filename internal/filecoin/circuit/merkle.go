package circuit

import (
	mathbits "math/bits"
	"slices"

	"github.com/provegraph/provegraph/internal/filecoin/poseidon"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
)

// tree is a kind of Merkle tree.
type tree struct {
	name  string // for the message of a failed check
	shape sector.Tree
	hash  func(b *builder, children ...number) number
}

func dataTree(s sector.Size) tree { return tree{"the data tree", s.DataTree(), (*builder).shaNode} }

func replicaTree(name string, s sector.Size) tree {
	return tree{name, s.ReplicaTree(), func(b *builder, children ...number) number {
		return b.poseidon(poseidon.OfArity(len(children)), children...)
	}}
}

func (b *builder) shaNode(children ...number) number {
	return b.digest(slices.Concat(b.bytesOf(children[0]), b.bytesOf(children[1])))
}

// open proves that a leaf is under the root, and publishes its index, which must be node.
// Each level allocates its own bits of the index, and its own siblings.
func (b *builder) open(t tree, what string, leaf, root number, path *vanilla.Path, node uint64) {
	b.require(path.Index == node, "the path of %s in %s is for node %d, and should be for node %d", what, t.name, path.Index, node)
	siblings := padded(path.Siblings, t.shape.Siblings())
	var index []bit
	for _, arity := range t.shape {
		position := b.bits(node>>len(index), mathbits.TrailingZeros(uint(arity)))
		leaf = t.hash(b, b.insert(leaf, position, b.numbers(siblings[:arity-1]))...)
		index, siblings = append(index, position...), siblings[arity-1:]
	}
	b.packInput(index)
	b.reach(t, what, leaf, root)
}

// climb proves that a leaf is under the root, for an index and siblings that are already allocated.
func (b *builder) climb(t tree, what string, leaf, root number, index []bit, siblings []number) {
	for _, arity := range t.shape {
		width := mathbits.TrailingZeros(uint(arity))
		leaf = t.hash(b, b.insert(leaf, index[:width], siblings[:arity-1])...)
		index, siblings = index[width:], siblings[arity-1:]
	}
	b.reach(t, what, leaf, root)
}

func (b *builder) reach(t tree, what string, top, root number) {
	b.equal(top, root, "the path of "+what+" does not lead to the root of "+t.name)
}

// insert returns the children of a node: x at the position, and the siblings round it.
func (b *builder) insert(x number, position []bit, s []number) []number {
	if len(position) == 1 {
		return []number{b.pick(position[0], s[0], x), b.pick(position[0], x, s[0])}
	}
	// Child i is s[i-1], x or s[i], as the position is below i, i or above it. The low bits
	// decide among those as if the position were in the child's half, and the top bit then
	// says whether it is.
	low, middle, upper := position[0], position[1], position[2]
	first, last := b.and(low.not(), middle.not()), b.and(low, middle)
	children := make([]number, 8)
	for i := range children {
		var within number
		switch i % 4 {
		case 0:
			within = b.pick(first, x, s[i])
		case 1:
			within = b.pick(middle, s[i], b.pick(low, x, s[i-1]))
		case 2:
			within = b.pick(middle, b.pick(low, s[i], x), s[i-1])
		case 3:
			within = b.pick(last, x, s[i-1])
		}
		if i < 4 {
			children[i] = b.pick(upper, s[i], within)
		} else {
			children[i] = b.pick(upper, within, s[i-1])
		}
	}
	return children
}

// lookUp returns the element of a list at an index, halving the list from the top bit down.
func (b *builder) lookUp(list []number, index []bit) number {
	list = slices.Clone(list)
	for _, top := range slices.Backward(index) {
		half := len(list) / 2
		for i := range half {
			list[i] = b.pick(top, list[half+i], list[i])
		}
		list = list[:half]
	}
	return list[0]
}
