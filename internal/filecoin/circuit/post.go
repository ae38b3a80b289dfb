package circuit

import (
	"fmt"

	"github.com/provegraph/provegraph/internal/filecoin/poseidon"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
)

// post proves that some nodes of some replicas are still stored.
type post struct {
	sector.Registered
	proof   *vanilla.PoSt
	sectors []vanilla.Sector
}

func newPoSt(p *vanilla.Proof) post {
	return post{p.Registered, &p.PoSt, padded(p.PoSt.Sectors, max(len(p.PoSt.Sectors), 1))}
}

func (post) header(*builder) func(int) ports { return func(int) ports { return ports{} } }

// place returns the sector of a part. A partition that is not full repeats its last
// sector, and so does a WinningPoSt, which opens one node in each part.
func (c post) place(part int) int { return min(part, len(c.sectors)-1) }

// paths returns copies of those of some parts.
func (c post) paths(first, count int) (all []vanilla.Path) {
	for i := first; i < first+count; i++ {
		all = append(all, c.sectors[c.place(i)].Paths...)
	}
	return all
}

func (c post) partName(i int) string { return fmt.Sprint("sector ", c.sectors[c.place(i)].ID) }

// part publishes comm_r = H(comm_c, comm_r_last), and opens nodes under comm_r_last.
func (c post) part(b *builder, i int, _ ports) {
	s := &c.sectors[c.place(i)]
	commRLast, commC := b.number(s.CommRLast), b.number(s.CommC)
	commR := b.published(s.CommR)
	b.equal(commR, b.poseidon(poseidon.Two(), commC, commRLast), "comm_r is not the hash of comm_c and comm_r_last")

	nodes := c.PoStChallenges(c.proof.Randomness, s.ID, c.proof.Partition*uint64(c.Parts())+uint64(c.place(i)))
	paths, treeR := padded(s.Paths, len(nodes)), replicaTree("tree R", c.Size)
	for j, node := range nodes {
		if c.Kind == sector.Window || j == i {
			b.open(treeR, fmt.Sprint("challenge ", j), b.number(paths[j].Leaf), commRLast, &paths[j], node)
		}
	}
}
