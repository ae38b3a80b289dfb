package circuit

import (
	"fmt"
	mathbits "math/bits"
	"slices"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/internal/filecoin/poseidon"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
)

// update proves that some nodes of a new replica encode new data over the old replica.
// Each partition covers an equal share of the sector.
type update struct {
	oneSector
	sector.Circuit
	statement  *vanilla.Update
	partition  int
	proof      *vanilla.UpdatePartition
	challenges []vanilla.UpdateChallenge
	// A node's index has, from the top, the partition's bits and then the apex leaf's.
	partitionBits, apexBits int
}

func newUpdate(p *vanilla.Proof, partition int) update {
	proof := &padded(p.Update.Partitions, p.Partitions())[partition]
	return update{
		oneSector{}, p.Circuit, &p.Update, partition, proof, padded(proof.Challenges, p.Parts()),
		mathbits.TrailingZeros(uint(p.Partitions())), mathbits.TrailingZeros(uint(p.Size.ApexLeaves())),
	}
}

// header publishes the statement, opens both replicas' commitments, hashes the apex
// leaves up to comm_d, and draws the challenges from the new comm_r.
func (c update) header(b *builder) func(int) ports {
	regions, chosen := c.Size.RegionBits()
	selector := b.published(fr.NewElement(uint64(c.partition | 1<<(c.partitionBits+chosen))))
	selectorBits := b.bitsOf(selector, c.partitionBits+len(regions))
	b.spell(selectorBits, selector)
	partitionBits, regionBits := selectorBits[:c.partitionBits], selectorBits[c.partitionBits:]
	partition := b.pack(partitionBits)

	commROld, commD, commRNew := b.published(c.statement.CommROld), b.published(c.statement.CommDNew), b.published(c.statement.CommRNew)
	phi := b.poseidon(poseidon.Randomness(), commD, commROld)
	first, depth := &c.challenges[0], c.Size.Depth()
	commC, rootOld, rootNew := b.number(c.proof.CommC), b.number(first.Old.Root), b.number(first.New.Root)
	apex := b.numbers(padded(c.proof.Apex, c.Size.ApexLeaves()))
	above := b.numbers(padded(first.Data.Siblings, depth)[depth-c.partitionBits:])
	b.equal(b.poseidon(poseidon.Two(), commC, rootOld), commROld, "comm_r_old is not the hash of comm_c and the root of the old tree R")
	b.equal(b.poseidon(poseidon.Two(), commC, rootNew), commRNew, "comm_r_new is not the hash of comm_c and the root of the new tree R")

	level := slices.Clone(apex)
	for ; len(level) > 1; level = level[:len(level)/2] {
		for i := range len(level) / 2 {
			level[i] = b.shaNode(level[2*i], level[2*i+1])
		}
	}
	b.climb(c.dataLevels(c.partitionBits), "the apex", level[0], commD, partitionBits, above)

	nodes := c.draw(b, commRNew, partition)
	return func(i int) ports {
		return ports{append([]number{phi, rootOld, rootNew}, apex...), slices.Concat(regionBits, nodes[i], partitionBits)}
	}
}

// dataLevels returns so many levels of the data tree.
func (c update) dataLevels(n int) tree {
	t := dataTree(c.Size)
	t.shape = t.shape[:n]
	return t
}

// draw cuts the bits of H(comm_r_new, index) into the low bits of the challenged nodes.
func (c update) draw(b *builder, commRNew, partition number) (nodes [][]bit) {
	bitsEach, perDigest, digests := c.UpdateDraws()
	for j := range digests {
		index := b.number(fr.NewElement(uint64(c.partition*digests + j)))
		if b.rows != nil {
			b.rows.equate(sum{{partition.variable, fr.NewElement(uint64(digests))}, {one, fr.NewElement(uint64(j))}}, index.variable)
		}
		digest := b.poseidon(poseidon.Randomness(), commRNew, index)
		bits := b.bitsOf(digest, fr.Bits)
		b.spell(bits, digest)
		nodes = slices.AppendSeq(nodes, slices.Chunk(bits[:perDigest*bitsEach], bitsEach))
	}
	return nodes
}

func (c update) partName(i int) string { return fmt.Sprint("challenge ", i) }

// part opens a node in both replicas and in the data, where
//
//	new = old + data × H(phi, the node's high bits)
func (c update) part(b *builder, i int, shared ports) {
	regions, _ := c.Size.RegionBits()
	phi, rootOld, rootNew, apex := shared.numbers[0], shared.numbers[1], shared.numbers[2], shared.numbers[3:]
	regionBits, node, proof := shared.bits[:len(regions)], shared.bits[len(regions):], &c.challenges[i]
	index := new(valueOf(node)).Uint64()
	for _, path := range []*vanilla.Path{&proof.Old, &proof.Data, &proof.New} {
		b.require(path.Index == index, "a path is for node %d, and should be for node %d", path.Index, index)
	}

	candidates := make([]number, len(regions))
	for j, high := range regions {
		candidates[j] = b.product(b.pack(node[len(node)-high:]), asNumber(regionBits[j]))
	}
	factor := b.poseidon(poseidon.Randomness(), phi, b.total(candidates...))
	old, data := b.number(proof.Old.Leaf), b.number(proof.Data.Leaf)
	encoded := b.total(old, b.product(data, factor))
	b.require(encoded.value == proof.New.Leaf, "the new node is not the encoding of the data over the old node")

	climb := func(t tree, what string, leaf, root number, path *vanilla.Path) {
		b.climb(t, what, leaf, root, node, b.numbers(padded(path.Siblings, t.shape.Siblings())))
	}
	climb(replicaTree("the old tree R", c.Size), "the old node", old, rootOld, &proof.Old)
	climb(replicaTree("the new tree R", c.Size), "the new node", encoded, rootNew, &proof.New)
	below := len(node) - c.partitionBits - c.apexBits
	climb(c.dataLevels(below), "the data", data, b.lookUp(apex, node[below:][:c.apexBits]), &proof.Data)
}
