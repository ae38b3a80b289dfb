// Package sector holds the rules of Filecoin's sectors: their sizes and trees, the
// registered kinds of proof, and how challenges and parents are derived.
package sector

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// Size is a sector's size in bytes.
type Size uint64

// Sizes lists the sizes of sector, in the order of their registered proofs.
var Sizes = []Size{2 << 10, 8 << 20, 512 << 20, 32 << 30, 64 << 30}

// String gives the size as the names of proofs do, as in "32GiB".
func (s Size) String() string {
	unit := min(max(bits.Len64(uint64(s))-1, 0)/10, 3)
	if s%(1<<(10*unit)) != 0 {
		unit = 0
	}
	return fmt.Sprint(uint64(s)>>(10*unit), []string{"B", "KiB", "MiB", "GiB"}[unit])
}

// Nodes returns the number of 32-byte nodes.
func (s Size) Nodes() uint64 { return uint64(s) / 32 }

// Depth returns the number of bits in a node's index.
func (s Size) Depth() int { return bits.TrailingZeros64(s.Nodes()) }

// large reports whether the network uses the size. The others are for tests.
func (s Size) large() bool { return s >= 32<<30 }

// Layers returns how many layers of labels sealing computes.
func (s Size) Layers() int {
	if s.large() {
		return 11
	}
	return 2
}

// Tree is the arity of each level of a Merkle tree, from the leaves up.
type Tree []int

// Siblings returns the number of siblings on a path.
func (t Tree) Siblings() (n int) {
	for _, arity := range t {
		n += arity - 1
	}
	return n
}

// DataTree returns the shape of the SHA-256 tree over the data.
func (s Size) DataTree() Tree { return slices.Repeat(Tree{2}, s.Depth()) }

// ReplicaTree returns the shape of the Poseidon trees over the replica and the columns.
func (s Size) ReplicaTree() Tree {
	return append(slices.Repeat(Tree{8}, s.Depth()/3), slices.Repeat(Tree{2}, s.Depth()%3)...)
}

// Kind is a kind of proof, with the number that cuzk's API gives it.
type Kind int

// The kinds.
const (
	PoRep Kind = iota + 1
	Snap
	Window
	Winning
)

// Kinds lists them all.
var Kinds = []Kind{PoRep, Snap, Window, Winning}

// String returns "porep", "snap", "window" or "winning".
func (k Kind) String() string {
	if k < PoRep || k > Winning {
		return fmt.Sprint("kind ", int(k))
	}
	return []string{"porep", "snap", "window", "winning"}[k-PoRep]
}

// Circuit names one of the twenty circuits. Every registered version of a proof has
// the same circuit and key.
type Circuit struct {
	Kind Kind
	Size Size
}

func (c Circuit) String() string { return fmt.Sprintf("%v-%v", c.Kind, c.Size) }

// Circuits lists them all.
func Circuits() (all []Circuit) {
	for _, kind := range Kinds {
		for _, size := range Sizes {
			all = append(all, Circuit{kind, size})
		}
	}
	return all
}

// counts has, for each size, the partitions of a proof and the parts of a partition.
var counts = map[Kind][5][2]int{
	PoRep:   {{1, 2}, {1, 2}, {1, 2}, {10, 18}, {10, 18}},
	Snap:    {{1, 10}, {4, 10}, {16, 86}, {16, 86}, {16, 86}},
	Window:  {{1, 2}, {1, 2}, {1, 2}, {1, 2349}, {1, 2300}},
	Winning: {{1, 66}, {1, 66}, {1, 66}, {1, 66}, {1, 66}},
}

// Partitions returns how many Groth16 proofs answer one request.
func (c Circuit) Partitions() int { return counts[c.Kind][slices.Index(Sizes, c.Size)][0] }

// Parts returns how often a partition's circuit repeats its template. A part is a
// sector in a WindowPoSt, and a challenge in the other proofs.
func (c Circuit) Parts() int { return counts[c.Kind][slices.Index(Sizes, c.Size)][1] }

// WindowChallenges is how many nodes of each sector a WindowPoSt opens.
const WindowChallenges = 10

// ApexLeaves returns how many nodes of the data tree each partition of a sector update
// hashes in full, so that its challenges' paths can stop there.
func (s Size) ApexLeaves() int {
	if s == Sizes[0] {
		return 8
	}
	return 128
}

// RegionBits returns the six values that a sector update's circuit allows for the number
// of high bits of a node that select its factor, and the index of the one in use.
func (s Size) RegionBits() (allowed []int, chosen int) {
	if s == Sizes[0] {
		return []int{1, 1, 1, 1, 1, 1}, 0
	}
	return []int{7, 8, 9, 10, 11, 12}, 3
}

// Parse takes a kind's name, and a size such as "32GiB" or the same in bytes.
func Parse(kind, size string) (Circuit, error) {
	k := slices.IndexFunc(Kinds, func(k Kind) bool { return strings.EqualFold(k.String(), kind) })
	s := slices.IndexFunc(Sizes, func(s Size) bool {
		return strings.EqualFold(s.String(), strings.ReplaceAll(size, " ", "")) || fmt.Sprint(uint64(s)) == size
	})
	switch {
	case k < 0:
		return Circuit{}, fmt.Errorf("the kind %q is not one of %v", kind, Kinds)
	case s < 0:
		return Circuit{}, fmt.Errorf("the sector size %q is not one of %v", size, Sizes)
	}
	return Circuit{Kinds[k], Sizes[s]}, nil
}
