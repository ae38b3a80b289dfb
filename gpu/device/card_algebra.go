package device

import (
	"math/bits"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/internal/arith"
)

// placedTable is one of [Spec.Tables] on a card.
type placedTable struct {
	card.Table
	values cuda.Ptr
}

// placeTables places values or factors only once if several tables have the same ones.
func (im *cardImage) placeTables(put func([]byte) cuda.Ptr) {
	type list struct {
		first  *curve.Scalar
		length int
	}
	placed := map[list]cuda.Ptr{}
	once := func(values []curve.Scalar) cuda.Ptr {
		if len(values) == 0 {
			return 0
		}
		id := list{&values[0], len(values)}
		if _, known := placed[id]; !known {
			placed[id] = put(arith.Bytes(values))
		}
		return placed[id]
	}
	for _, t := range im.spec.Tables {
		table := card.Table{Indices: put(card.WordBytes(t.Indices)), Factors: once(t.Factors), Bits: bits.Len(uint(max(len(t.Factors), 1) - 1))}
		im.indices = append(im.indices, placedTable{table, once(t.Values)})
	}
}

func (o cardOperations) algebra() card.Algebra {
	return card.Algebra{Kernels: o.kernels, Stream: o.stream, Notes: o.notes}
}

func (o cardOperations) kept() []derived { return o.derived }

func (o cardOperations) formula(dst Vector, products []Product) {
	var addends []card.Addend
	for _, product := range products {
		for i, sum := range product {
			for _, a := range sum {
				addend := card.Addend{Factor: a.Factor, X: a.X.Device, Length: uint32(a.X.Len), Rotation: uint32(a.Rotation)}
				if a.Factor == arith.ID(o.curve).Fr().One() {
					addend.Flags |= card.UnitFactor
				}
				if i == 0 {
					addend.Flags |= card.InFirstSum
				}
				addends = append(addends, addend)
			}
			addends[len(addends)-1].Flags |= card.EndsSum
		}
		addends[len(addends)-1].Flags |= card.EndsProduct
	}
	o.algebra().Formula(dst.Device, dst.Len, addends)
}

func (o cardOperations) gather(dst Vector, table int, src Vector) {
	t := o.indices[table]
	if src.Len > 0 {
		o.algebra().Gather(dst.Device, dst.Len, card.Table{Indices: t.Indices}, src.Device, src.Len)
	} else {
		o.algebra().Gather(dst.Device, dst.Len, t.Table, t.values, len(o.spec.Tables[table].Values))
	}
}

func (o cardOperations) stretch(dst, src Vector, first, ratio curve.Scalar) {
	o.algebra().Stretch(dst.Device, src.Device, dst.Len, first, ratio)
}

func (o cardOperations) invert(dst, src Vector) { o.algebra().Invert(dst.Device, src.Device, dst.Len) }

func (o cardOperations) prefixProducts(dst, src Vector) {
	fr := arith.ID(o.curve).Fr()
	o.algebra().Recur(dst.Device, src.Device, dst.Len, false, fr.ToMontgomery(fr.One()))
}

func (o cardOperations) divide(dst, p Vector, x curve.Scalar) {
	o.algebra().Recur(dst.Device, p.Device, dst.Len, true, x)
}

func (o cardOperations) evaluate(p Vector, x curve.Scalar) (curve.Scalar, error) {
	return o.algebra().Evaluate(p.Device, p.Len, x)
}

func (o cardOperations) copyIn(dst Vector, values []curve.Scalar) {
	o.stream.CopyIn(dst.Device, arith.Bytes(values))
}

func (o cardOperations) copyOut(dst []curve.Scalar, src Vector) error {
	return o.algebra().Read(dst, src.Device)
}
