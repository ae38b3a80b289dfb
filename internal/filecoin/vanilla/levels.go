package vanilla

import (
	"fmt"
	"slices"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/internal/filecoin/sector"
)

// level is one level of a path as the Rust crates hold it.
type level struct {
	Hashes []element `json:"hashes"`
	Index  uint64    `json:"index"`
}

// treeShape is a tree with the number of its top levels that the Rust crates keep apart:
// the largest sectors' replica trees are made of 8 or 16 smaller ones.
type treeShape struct {
	sector.Tree
	upper int
}

func dataShape(s sector.Size) treeShape { return treeShape{s.DataTree(), 0} }

func replicaShape(s sector.Size) treeShape {
	return treeShape{s.ReplicaTree(), max(slices.Index(sector.Sizes, s)-2, 0)}
}

// split returns the levels of the base tree, and then each upper level by itself.
func (t treeShape) split(p Path) [][]level {
	var levels []level
	for _, arity := range t.Tree {
		levels = append(levels, level{elements(p.Siblings[:arity-1]), p.Index % uint64(arity)})
		p.Siblings, p.Index = p.Siblings[arity-1:], p.Index/uint64(arity)
	}
	base := len(levels) - t.upper
	return slices.AppendSeq([][]level{levels[:base]}, slices.Chunk(levels[base:], 1))
}

// join undoes split, and checks that the levels are those of the tree.
func (t treeShape) join(root, leaf element, parts ...[]level) (Path, error) {
	p, levels := Path{Root: fr.Element(root), Leaf: fr.Element(leaf)}, slices.Concat(parts...)
	if len(parts) != 1+t.upper || len(levels) != len(t.Tree) {
		return p, fmt.Errorf("a path has %d levels in %d parts, and a sector of this size needs %d in %d", len(levels), len(parts), len(t.Tree), 1+t.upper)
	}
	p.Siblings = make([]fr.Element, 0, t.Siblings())
	weight := uint64(1)
	for i, l := range levels {
		arity := t.Tree[i]
		if len(l.Hashes) != arity-1 || l.Index >= uint64(arity) {
			return p, fmt.Errorf("level %d of a path does not suit a tree of arity %d", i, arity)
		}
		for _, h := range l.Hashes {
			p.Siblings = append(p.Siblings, fr.Element(h))
		}
		p.Index, weight = p.Index+l.Index*weight, weight*uint64(arity)
	}
	return p, nil
}

func wantCount(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("it has %d %s, and needs %d", got, what, want)
	}
	return nil
}
