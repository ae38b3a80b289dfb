package circuit

import (
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/internal/filecoin/poseidon"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
)

// porep proves that some nodes of a replica are labelled and encoded as sealing requires.
type porep struct {
	oneSector
	sector.Registered
	seal       *vanilla.Seal
	challenges []vanilla.SealChallenge
	nodes      []uint64
}

func newPoRep(p *vanilla.Proof, partition int) porep {
	s := &p.Seal
	return porep{oneSector{}, p.Registered, s, padded(padded(s.Partitions, p.Partitions())[partition], p.Parts()), p.SealChallenges(s.ReplicaID, s.CommR, s.Seed, partition)}
}

// header publishes the replica id, comm_d and comm_r, and opens comm_r = H(comm_c, comm_r_last).
func (c porep) header(b *builder) func(int) ports {
	replicaID := b.bytesOf(b.published(c.seal.ReplicaID))
	commD, commR := b.published(c.seal.CommD), b.published(c.seal.CommR)
	commRLast, commC := b.number(c.challenges[0].Replica.Root), b.number(c.challenges[0].Column.Path.Root)
	b.equal(commR, b.poseidon(poseidon.Two(), commC, commRLast), "comm_r is not the hash of the roots of tree C and tree R")
	return func(int) ports { return ports{[]number{commD, commC, commRLast}, replicaID} }
}

func (c porep) partName(i int) string { return fmt.Sprint("challenge ", i) }

// part opens a node's data and its parents' columns, computes its label in every layer,
// and opens the encoded node and the node's own column.
func (c porep) part(b *builder, i int, shared ports) {
	commD, commC, commRLast, replicaID := shared.numbers[0], shared.numbers[1], shared.numbers[2], shared.bits
	proof, node, layers := &c.challenges[i], c.nodes[i], c.Size.Layers()
	treeC, columnHash := replicaTree("tree C", c.Size), poseidon.OfArity(layers)

	data := b.number(proof.Data.Leaf)
	b.open(dataTree(c.Size), "the data", data, commD, &proof.Data, node)

	var columns [][]number
	parents := padded(proof.Parents, sector.DRGParents+sector.ExpanderParents)
	for j, parent := range c.Parents(node) {
		column := b.numbers(padded(parents[j].Labels, layers))
		b.open(treeC, fmt.Sprintf("parent %d's column", j), b.poseidon(columnHash, column...), commC, &parents[j].Path, parent)
		columns = append(columns, column)
	}

	nodeBits := b.bits(node, 64)
	b.packInput(nodeBits)
	labels := make([]number, layers)
	for layer, claimed := range padded(proof.Column.Labels, layers) {
		labels[layer] = b.label(replicaID, layer, nodeBits, columns)
		b.require(labels[layer].value == claimed, "the label in layer %d is not the hash of its parents", layer+1)
	}

	encoded := b.total(labels[layers-1], data)
	b.open(replicaTree("tree R", c.Size), "the encoded node", encoded, commRLast, &proof.Replica, node)
	b.open(treeC, "the node's column", b.poseidon(columnHash, labels...), commC, &proof.Column.Path, node)
}

// label hashes the replica id, the layer and the node, and then the parents' labels. A
// label that is repeated is taken apart into bits only once.
func (b *builder) label(replicaID []bit, layer int, node []bit, columns [][]number) number {
	message := slices.Concat(replicaID, reversed(new(constantWord(uint32(layer + 1)))[:]), reversed(node), slices.Repeat([]bit{no}, 160))
	bytes := map[variable][]bit{}
	for _, parent := range sector.LabelInputs(layer, columns) {
		if bytes[parent.variable] == nil {
			bytes[parent.variable] = b.bytesOf(parent)
		}
		message = append(message, bytes[parent.variable]...)
	}
	return b.digest(message)
}
