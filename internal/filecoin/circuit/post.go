package circuit

import (
	"fmt"

	"github.com/provegraph/provegraph/internal/filecoin/poseidon"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
	"github.com/provegraph/provegraph/internal/lanes"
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

func (c post) isOwnSector(i int) bool { return c.Kind == sector.Window && c.place(i) == i }

func (c post) together() int {
	if c.Kind == sector.Window && lanes.HasIFMA {
		return sectorsTogether
	}
	return 1
}

func (c post) lookAhead(first, count int) *ahead {
	if c.together() == 1 {
		return nil
	}
	var paths []vanilla.Path
	for i := first; i < first+count; i++ {
		paths = append(paths, c.sectors[c.place(i)].Paths...)
	}
	known := aheads.Get().(*ahead)
	known.climb(c.Size.ReplicaTree(), paths)
	return known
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
