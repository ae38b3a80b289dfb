package example

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/internal/filecoin/poseidon"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
)

// seal fixes the data first, because the replica id and so the challenges depend on it. It
// then labels the challenged nodes, and gives their other parents random labels.
func (r source) seal(registered sector.Registered, number uint64) vanilla.Seal {
	size, dataLeaf := registered.Size, r.repeating()
	data := periodicTree(size.DataTree(), shaNode, size.Nodes(), dataLeaf)
	s := vanilla.Seal{CommD: data.path(0).Root, Seed: r.bytes(), Ticket: r.bytes()}
	s.ReplicaID = registered.ReplicaID(Miner, number, s.Ticket, s.CommD)

	var challenges [][]uint64
	parents, columns := map[uint64][]uint64{}, map[uint64][]fr.Element{}
	for k := range registered.Partitions() {
		challenges = append(challenges, registered.SealChallenges(s.ReplicaID, fr.Element{}, s.Seed, k))
		for _, node := range challenges[k] {
			parents[node] = registered.Parents(node)
			for _, v := range append([]uint64{node}, parents[node]...) {
				columns[v] = r.elements(size.Layers())
			}
		}
	}
	// A challenged node may be another's parent, so they are labelled in the order of sealing.
	for layer := range size.Layers() {
		for _, node := range slices.Sorted(maps.Keys(parents)) {
			columns[node][layer] = label(s.ReplicaID, layer, node, parents[node], columns)
		}
	}

	hashes, encoded := map[uint64]fr.Element{}, map[uint64]fr.Element{}
	for node, column := range columns {
		hashes[node] = poseidonNode(column)
	}
	for node := range parents {
		encoded[node] = *new(fr.Element).Add(&columns[node][size.Layers()-1], new(dataLeaf(node)))
	}
	treeC, treeR := r.sparseTree(size, hashes), r.sparseTree(size, encoded)
	open := func(node uint64) vanilla.Column { return vanilla.Column{Labels: columns[node], Path: treeC.path(node)} }
	for _, nodes := range challenges {
		var partition []vanilla.SealChallenge
		for _, node := range nodes {
			c := vanilla.SealChallenge{Data: data.path(node), Replica: treeR.path(node), Column: open(node)}
			for _, parent := range parents[node] {
				c.Parents = append(c.Parents, open(parent))
			}
			partition = append(partition, c)
		}
		s.Partitions = append(s.Partitions, partition)
	}
	first := s.Partitions[0][0]
	s.CommR = poseidon.Two().Hash(first.Column.Path.Root, first.Replica.Root)
	return s
}

func label(replicaID fr.Element, layer int, node uint64, parents []uint64, columns map[uint64][]fr.Element) fr.Element {
	message := append(sector.Bytes(replicaID), make([]byte, 32)...)
	binary.BigEndian.PutUint32(message[32:], uint32(layer+1))
	binary.BigEndian.PutUint64(message[36:], node)
	var parentColumns [][]fr.Element
	for _, parent := range parents {
		parentColumns = append(parentColumns, columns[parent])
	}
	for _, input := range sector.LabelInputs(layer, parentColumns) {
		message = append(message, sector.Bytes(input)...)
	}
	return sector.Hash(message)
}
