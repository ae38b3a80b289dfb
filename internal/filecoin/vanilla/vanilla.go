// Package vanilla holds Filecoin's vanilla proofs, which are the Merkle paths and labels
// that a SNARK then proves knowledge of. It reads and writes them as the Rust crates do.
//
// A proof that has been read has the shape that its circuit needs. Whether it is
// right is for the circuit to say.
package vanilla

import (
	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/internal/filecoin/sector"
)

// Path opens one leaf of a Merkle tree.
type Path struct {
	Root, Leaf fr.Element
	Index      uint64
	// Siblings has those of each level in turn, from the leaf up.
	Siblings []fr.Element
}

// Column is a node's label in every layer, with the path of their hash in tree C.
type Column struct {
	Labels []fr.Element
	Path   Path
}

// SealChallenge opens one node of a sealed sector.
type SealChallenge struct {
	Data, Replica Path
	Column        Column
	// Parents has the columns of the node's parents, in the order of [sector.Registered.Parents].
	Parents []Column
}

// Seal is the output of the first phase of a PoRep's commit.
type Seal struct {
	ReplicaID, CommD, CommR fr.Element
	Seed, Ticket            [32]byte
	Partitions              [][]SealChallenge
}

// Sector opens some nodes of one replica, for a PoSt.
type Sector struct {
	ID                      uint64
	CommR, CommC, CommRLast fr.Element
	Paths                   []Path
}

// PoSt is a WinningPoSt, or one partition of a WindowPoSt.
type PoSt struct {
	Randomness [32]byte
	// Partition is the place of a WindowPoSt's partition among those of its deadline.
	Partition uint64
	Sectors   []Sector
}

// UpdateChallenge opens one node in the old replica, the new data and the new replica.
type UpdateChallenge struct{ Old, Data, New Path }

// UpdatePartition is one partition of a sector update.
type UpdatePartition struct {
	CommC      fr.Element
	Apex       []fr.Element
	Challenges []UpdateChallenge
}

// Update is a sector update, which is also known as SnapDeals.
type Update struct {
	CommROld, CommDNew, CommRNew fr.Element
	Partitions                   []UpdatePartition
}

// Proof is a statement with its vanilla proof. Only the field for its kind is set.
type Proof struct {
	sector.Registered
	Seal   Seal
	PoSt   PoSt
	Update Update
}
