package gpu

import (
	"fmt"
	"slices"
	"sort"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gpu/arena"
	"github.com/provegraph/provegraph/internal/gpu/card"
	"github.com/provegraph/provegraph/internal/gpu/plan"
)

// The buffers of a partition on a card.
const (
	witnessBuffer = iota // none if the witness stays in host memory
	aBuffer
	bBuffer
	cBuffer // none if c fits in a slot's scratch area
	splitBuffer
	extraBuffer // for plug-ins
	bufferCount
)

// layout says what of a key goes on a card and what a partition takes there.
// It is the same for every card, so that they can share the streamed points.
type layout struct {
	key      *groth16.ProvingKey
	domain   *card.Domain
	longRows [2][]uint32
	sources  [queryCount]groth16.PointSource
	queries  [queryCount]card.Query // without their addresses
	streamed *Pinned

	keyBytes int64
	buffers  [bufferCount]int64
}

// image is a key at its place on one card.
type image struct {
	transforms card.Transforms
	matrices   *[2]card.Matrix
	queries    [queryCount]card.Query
	tables     []table // all but the points
}

type table struct {
	to   cuda.Ptr
	data []byte
}

// newLayout plans for cards with so much room and scratch. Points that do not
// fit beside a partition are streamed. Spare room goes to shifted copies, as long
// as all the points stay within withCopies.
func newLayout(key *groth16.ProvingKey, room, scratch, withCopies int64) (*layout, error) {
	l := &layout{key: key, domain: card.NewDomain(key.Curve, key.Domain, key.Form)}
	if err := l.describe(); err != nil {
		return nil, err
	}
	fixed := l.measure()

	vector := arena.Align(int64(key.Domain.Size()) * arith.ScalarSize)
	l.buffers[aBuffer], l.buffers[bBuffer] = vector, vector
	l.buffers[splitBuffer] = arena.Align(card.SplitBytes(key.Variables))
	if vector > scratch {
		l.buffers[cBuffer] = vector
	}
	if need := fixed + l.partitionBytes(); need > room {
		return nil, fmt.Errorf("a proof with this key %w: it needs %s of VRAM beside the scratch areas, and there is %s",
			graph.ErrNeverFits, bytesText(need), bytesText(room))
	}
	if witness := arena.Align(int64(key.Variables) * arith.ScalarSize); fixed+l.partitionBytes()+witness <= room {
		l.buffers[witnessBuffer] = witness
	}

	partition := l.partitionBytes()
	spare := room - room/32 - fixed - partition // a little is left for small jobs and plug-ins
	points := l.pointBytes(A, B1, B2, L, H)
	if points > spare && spare >= 3*partition {
		spare -= partition // so that the next one can be uploaded meanwhile
	}
	// H comes last, because its upload hides behind its arithmetic.
	left := spare
	for _, q := range []Query{A, L, B1, B2, H} {
		left -= l.keep(q, left)
	}
	if points <= spare {
		l.copy(min(withCopies, spare-2*partition) - points)
	}
	l.keyBytes = l.measure()
	return l, nil
}

// describe fills in the queries, with none of their points resident.
func (l *layout) describe() error {
	var masks [queryCount][]uint64
	for q := range queryCount {
		query, err := forCard(l.key, q)
		if err != nil {
			return err
		}
		described := card.Query{Name: q.String(), Group: q.Group(), Copies: 1, From: query.First, Cut: query.First}
		described.To = query.First + query.Points.Len()
		if masks[q] = query.Mask; query.Mask != nil {
			same := slices.IndexFunc(masks[:], func(m []uint64) bool { return slices.Equal(m, query.Mask) })
			if described.Mask, described.To = l.queries[same].Mask, l.key.Variables; described.Mask == nil {
				described.Mask = card.NewMask(query.Mask)
			}
		}
		l.sources[q], l.queries[q] = query.Points, described
	}
	if l.key.MatrixA != nil {
		l.longRows = [2][]uint32{card.LongRows(l.key.MatrixA), card.LongRows(l.key.MatrixB)}
	}
	return nil
}

// keep makes as much of a query resident as fits in budget, and returns its size.
func (l *layout) keep(q Query, budget int64) int64 {
	query := &l.queries[q]
	end := func(chunks int) int { return min(max(chunks*card.Chunk, query.From), query.To) }
	size := func(to int) int64 { return arena.Align(int64(query.Points(query.From, to)) * int64(l.pointSize(q))) }
	query.Cut = end(sort.Search(query.To/card.Chunk+1, func(i int) bool { return size(end(i+1)) > budget }))
	return size(query.Cut)
}

// copy spends a budget on shifted copies: on H first, which is always dense,
// then on the other four alike, so that they can share a sort.
func (l *layout) copy(budget int64) {
	for _, class := range [][]Query{{H}, WitnessQueries()} {
		each, most := l.pointBytes(class...), 0
		for _, q := range class {
			most = max(most, l.sources[q].Len())
		}
		if each == 0 || budget < each {
			continue
		}
		limit := min(int(budget/each)+1, card.MaxVariables/max(l.key.Variables, most))
		copies := plan.Copies(most, l.key.Curve.ScalarBits(), limit)
		for _, q := range class {
			l.queries[q].Copies = copies
		}
		budget -= int64(copies-1) * each
	}
}

func (l *layout) pointSize(q Query) int { return l.key.Curve.PointSize(q.Group()) }

func (l *layout) pointBytes(queries ...Query) int64 {
	var sum int64
	for _, q := range queries {
		sum += arena.Align(int64(l.sources[q].Len()) * int64(l.pointSize(q)))
	}
	return sum
}

func (l *layout) partitionBytes() int64 {
	var sum int64
	for _, size := range l.buffers {
		sum += size
	}
	return sum
}

func (l *layout) measure() int64 {
	var c card.Carver
	l.place(&c)
	return c.Used
}

// place gives every resident part of the key an address.
func (l *layout) place(c *card.Carver) *image {
	im := &image{queries: l.queries}
	put := func(data []byte) cuda.Ptr {
		im.tables = append(im.tables, table{c.Take(len(data), 1), data})
		return im.tables[len(im.tables)-1].to
	}
	im.transforms = card.Transforms{Domain: l.domain, Tables: put(arith.Bytes(l.domain.Table))}
	if l.key.MatrixA != nil {
		im.matrices = new([2]card.Matrix)
		for i, m := range []*groth16.Matrix{l.key.MatrixA, l.key.MatrixB} {
			im.matrices[i] = card.Matrix{
				Offsets: put(card.WordBytes(m.Offsets)), Columns: put(card.WordBytes(m.Columns)),
				Values: put(arith.Bytes(m.Values)), Rows: m.Rows(),
				Long: put(card.WordBytes(l.longRows[i])), LongCount: len(l.longRows[i]),
			}
		}
	}
	masks := map[*card.Mask]cuda.Ptr{nil: 0}
	for q := range queryCount {
		query := &im.queries[q]
		if _, placed := masks[query.Mask]; !placed {
			masks[query.Mask] = put(card.WordBytes(query.Mask.Words))
		}
		query.MaskPtr = masks[query.Mask]
		query.Resident = c.Take(query.Points(query.From, query.Cut)*query.Copies, l.pointSize(q))
	}
	return im
}

// ampleRoom bounds the room in which a key stays whole beside one partition.
func ampleRoom(key *groth16.ProvingKey) int64 {
	size := int64(4*key.Domain.Size()+2*key.Variables) * arith.ScalarSize
	for q := range queryCount {
		size += int64(q.Of(key).Points.Len()) * int64(key.Curve.PointSize(q.Group()))
	}
	if key.MatrixA != nil {
		size += int64(len(key.MatrixA.Values)+len(key.MatrixB.Values)) * (arith.ScalarSize + 4)
	}
	return size + size/8 + 16<<20
}
