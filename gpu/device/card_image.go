package device

import (
	"context"
	"errors"
	"slices"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/schema"
)

// cardImage is a Resident at its place on one card.
type cardImage struct {
	curve      curve.Curve
	crew       *card.Crew
	kernels    *card.Kernels
	transforms []card.Transforms
	products   []product // for each matrix
	spec       *Spec
	packed     []card.Packed // for each vector, without its contents
	sets       []card.Query
	indices    []placedTable
	derived    []derived
	tables     []table // all but the points and the derived vectors
}

type table struct {
	to   cuda.Ptr
	data []byte
}

// place gives an address to every part of the data that the layout keeps on the card.
func (l *layout) place(c *card.Carver, kernels *card.Kernels) *cardImage {
	im := &cardImage{curve: l.spec.Curve, spec: l.spec, kernels: kernels, sets: slices.Clone(l.sets)}
	put := func(data []byte) cuda.Ptr {
		im.tables = append(im.tables, table{c.Take(len(data), 1), data})
		return im.tables[len(im.tables)-1].to
	}
	for _, domain := range l.domains {
		im.transforms = append(im.transforms, card.Transforms{Domain: domain, Kernels: kernels, Tables: put(arith.Bytes(domain.Table))})
	}
	for i := range l.spec.Matrices {
		im.products = append(im.products, im.placeMatrix(l, i, put))
	}
	im.placeTables(put)
	im.derived = make([]derived, l.derived)
	for i := range im.derived {
		n := l.spec.Derived[i].Len
		im.derived[i].Vector = Vector{Len: n, Device: c.Take(n, arith.ScalarSize)}
	}
	im.packed = make([]card.Packed, len(l.wide))
	for i, mask := range l.wide {
		if mask != nil {
			im.packed[i] = card.Packed{Len: l.spec.Vectors[i].Len, Mask: mask, MaskPtr: put(card.WordBytes(mask.Words))}
		}
	}
	masks := map[*card.Mask]cuda.Ptr{nil: 0}
	for i := range im.sets {
		set := &im.sets[i]
		if _, placed := masks[set.Mask]; !placed {
			masks[set.Mask] = put(card.WordBytes(set.Mask.Words))
		}
		set.MaskPtr = masks[set.Mask]
		set.Resident = c.Take(set.Points(set.From, set.Cut)*set.Copies, l.pointSize(i))
	}
	return im
}

// product queues the multiplication of one matrix by a stack of count vectors. A tiled one takes only one.
type product func(s *libcuda.Stream, dst, x Vector, count int, options card.ProductOptions)

func (im *cardImage) placeMatrix(l *layout, i int, put func([]byte) cuda.Ptr) product {
	if l.tiled[i] != nil {
		tiles := l.tiled[i].Place(put)
		return func(s *libcuda.Stream, dst, x Vector, _ int, options card.ProductOptions) {
			im.kernels.TiledProduct(s, dst.Device, dst.Len, tiles, im.termsOf(x), options)
		}
	}
	m := l.spec.Matrices[i].Matrix
	placed := card.Matrix{
		Offsets: put(card.WordBytes(m.Offsets)), Columns: put(card.WordBytes(m.Columns)),
		Values: put(arith.Bytes(m.Values)), Rows: m.Rows(),
		Long: put(card.WordBytes(l.longRows[i])), LongCount: len(l.longRows[i]),
	}
	return func(s *libcuda.Stream, dst, x Vector, count int, options card.ProductOptions) {
		im.kernels.Product(s, dst.Device, dst.Len, placed, card.Stacked{Ptr: x.Device, Len: x.Len, Count: count}, options)
	}
}

// termsOf describes a vector to the kernels.
func (im *cardImage) termsOf(v Vector) card.Terms {
	if !v.Packed() {
		return card.Terms{Scalars: v.Device, Variables: v.Len}
	}
	p, bits := im.packed[v.packed.vector], im.spec.Vectors[v.packed.vector].Packing.BitScalars()
	return card.Terms{Scalars: v.packed.at.Add(int64(bits) * arith.ScalarSize), Variables: p.Len, Bits: v.packed.at, Wide: p.MaskPtr}
}

func (e *cardEngine) load(ctx context.Context, at *replica, report func(bytes int64)) (image, error) {
	r, l := at.resident, at.layout
	defer r.spec.forgetPages()
	kernels, err := e.card.Kernels(r.spec.Curve)
	if err != nil {
		return nil, err
	}
	im := l.place(card.Region{Ptr: e.crew.Room.Ptr.Add(at.extent.Offset)}.Carve(), kernels)
	im.crew = e.crew
	if err := im.refresh(ctx); err != nil {
		return nil, err
	}
	for i := range im.sets {
		set, size := &im.sets[i], l.pointSize(i)
		if err := e.crew.Copier.Calibrate(ctx, kernels, set.Points(set.From, set.To)); err != nil {
			return nil, err
		}
		// The cards share one copy of the streamed points, and each reads its end.
		set.Host = r.streamed.sets[i][len(r.streamed.sets[i])-set.Points(set.Cut, set.To)*size:]
		set.HostPtr, _ = e.card.Context.Pinned(set.Host)
		if err := e.crew.Copier.Load(ctx, kernels, card.Load{
			Group: set.Group, Source: l.sources[i], Count: set.Points(set.From, set.Cut),
			Device: set.Resident, Copies: set.Copies, Progress: func(points int) { report(int64(points * size)) },
		}); err != nil {
			return nil, err
		}
	}
	r.loads.Add(1)
	return im, nil
}

func (im *cardImage) refresh(ctx context.Context) error {
	for _, t := range im.tables {
		if err := im.crew.Copier.Upload(ctx, card.Transfer{Content: schema.ContentKey}, t.to, t.data, false); err != nil {
			return err
		}
	}
	return nil
}

func (im *cardImage) unpack(ctx context.Context, dst Vector, vector int, src []byte, how transfer) error {
	v := im.packed[vector]
	split := len(src) - v.Mask.Before(v.Len)*arith.ScalarSize
	v.Bits, v.Wide = src[:split], src[split:]
	return im.crew.Copier.Unpack(ctx, im.kernels, card.Transfer{Content: schema.ContentWitness, MutexHeld: how.mutexHeld}, dst.Device, v, how.direct)
}

func (im *cardImage) split(ctx context.Context, slot int, v Vector, memory Buffer) (ones, rest Terms, suspect [2]int, err error) {
	ones, rest = Terms{Scalars: v, class: onesOnly}, Terms{Scalars: v, class: restOnly}
	ones.onCard, rest.onCard, err = im.crew.Lanes[slot].Split(ctx, im.kernels, im.termsOf(v), memory.Ptr)
	ones.count, rest.count = ones.onCard.Count(), rest.onCard.Count()
	if chunks := rest.onCard.Suspect; len(chunks) > 0 {
		suspect = [2]int{chunks[0] * card.Chunk, min((chunks[len(chunks)-1]+1)*card.Chunk, v.Len)}
	}
	return ones, rest, suspect, err
}

func (im *cardImage) msm(ctx context.Context, t turn, terms Terms, sets []int) ([]curve.Point, error) {
	if whole := im.termsOf(terms.Scalars); terms.class == everyTerm {
		terms.onCard = whole
	} else if terms.onCard.Scalars != whole.Scalars || terms.onCard.Variables != whole.Variables {
		return nil, errors.New("the terms were not split from this vector on the card")
	}
	return im.kernels.MSM(ctx, cardTurn{t, im.crew}, terms.onCard, im.queries(sets)...)
}

func (im *cardImage) queries(sets []int) []*card.Query {
	queries := make([]*card.Query, len(sets))
	for i, set := range sets {
		queries[i] = &im.sets[set]
	}
	return queries
}

// cardTurn finds the lane anew each time, since a yield may change the slot.
type cardTurn struct {
	turn
	crew *card.Crew
}

func (t cardTurn) Lane() *card.Lane {
	slot, _ := t.slot() // an MSM asks only while it holds the mutex
	return t.crew.Lanes[slot]
}

func (im *cardImage) compute(ctx context.Context, slot int, name string, count int, queue func(operations)) error {
	lane := im.crew.Lanes[slot]
	return lane.Run(ctx, name, func(s *libcuda.Stream) { queue(cardOperations{im, s, count, lane.Notes}) })
}
