package circuit

import (
	"context"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
)

// System is a circuit's constraints. Its variables are the constant one, the public inputs
// and then the private variables. It is safe for concurrent use.
type System struct {
	sector.Circuit
	// Inputs counts the constant one and the public inputs, and Variables counts all.
	Inputs, Variables int
	// A, B and C have the header, the parts, and then a row for each input, as bellman
	// adds: input × 0 = 0. They differ only in their tiles' entries.
	A, B, C *curve.TiledMatrix
	// Packing is the form of a witness.
	Packing *curve.Packing

	header, part extent
}

// extent counts the variables that a template allocates.
type extent struct{ inputs, private, wide int }

// Constraints returns the number of rows, without those for the inputs.
func (s *System) Constraints() int { return s.A.Rows() - s.Inputs }

// Record describes a circuit. For the largest that takes a few seconds and some hundred megabytes.
func Record(c sector.Circuit) *System {
	d, values := describe(&vanilla.Proof{Registered: c.Current()}, 0), newCoefficients()
	header, part := newBuilder(newRecorder(values), nil), newBuilder(newRecorder(values), nil)
	shared := d.header(header)
	d.part(part, 0, part.adopt(shared(0)))

	s := &System{Circuit: c, header: header.finish(), part: part.finish()}
	s.Inputs = 1 + s.header.inputs + c.Parts()*s.part.inputs
	s.Variables = s.Inputs + s.header.private + c.Parts()*s.part.private
	wide := make([]uint64, (s.Variables+63)/64)
	for v := range s.Inputs {
		wide[v/64] |= 1 << (v % 64)
	}

	// place gives part i, or the header if i is -1, its columns.
	place := func(i int, b *builder, imported []variable) curve.Placement {
		start := s.start(i)
		p := curve.Placement{Ports: []uint32{0}, First: s.Inputs + start.private}
		for _, v := range imported {
			p.Ports = append(p.Ports, uint32(s.Inputs+int(v-firstOwn)))
		}
		for j := range b.inputs {
			p.Ports = append(p.Ports, uint32(1+start.inputs+j))
		}
		setBits(wide, p.First, b.rows.wide)
		return p
	}
	headers, parts := []curve.Placement{place(-1, header, nil)}, make([]curve.Placement, c.Parts())
	for i := range parts {
		parts[i] = place(i, part, shared(i).variables())
	}
	s.Packing = curve.NewPacking(curve.BLS12381, s.Variables, wide)

	// A matrix holds each coefficient times R², which is its Montgomery form once more.
	table := make([]curve.Scalar, len(values.list))
	for i, k := range values.list {
		table[i] = arith.BLS12381.Fr().ToMontgomery(curve.Scalar(k))
	}
	for side, m := range []**curve.TiledMatrix{&s.A, &s.B, &s.C} {
		tiles := []curve.Tile{header.rows.sides[side], part.rows.sides[side], inputRows(s.Inputs, side == 0)}
		tiles[0].Placements, tiles[1].Placements = headers, parts
		*m = &curve.TiledMatrix{Values: table, Tiles: tiles}
	}
	return s
}

// finish ends the recording of a template.
func (b *builder) finish() extent {
	b.rows.closeGap(b.ports)
	e := extent{inputs: len(b.inputs), private: int(b.next - firstOwn)}
	for _, word := range b.rows.wide {
		e.wide += bits.OnesCount64(word)
	}
	return e
}

// start counts the variables of the templates before part i, or before the header if i is -1.
func (s *System) start(i int) extent {
	if i < 0 {
		return extent{}
	}
	return extent{s.header.inputs + i*s.part.inputs, s.header.private + i*s.part.private, s.header.wide + i*s.part.wide}
}

// inputRows returns a row for each input, which holds that input or is empty.
func inputRows(n int, filled bool) curve.Tile {
	t := curve.Tile{Offsets: make([]uint32, n+1), Placements: make([]curve.Placement, 1)}
	for i := 0; filled && i < n; i++ {
		t.Offsets[i+1], t.Columns, t.Values = uint32(i+1), append(t.Columns, uint32(i)), append(t.Values, plusOne)
	}
	return t
}

// setBits sets the bits of dst from offset on that are set in src.
func setBits(dst []uint64, offset int, src []uint64) {
	for i, word := range src {
		dst[offset/64+i] |= word << (offset % 64)
		if high := word >> (64 - offset%64); high != 0 {
			dst[offset/64+i+1] |= high
		}
	}
}

// Density returns a bit for each variable that has an entry in one of the system's matrices.
// A key has points for only those.
func (s *System) Density(m *curve.TiledMatrix) []uint64 {
	density := make([]uint64, (s.Variables+63)/64)
	for _, tile := range m.Tiles {
		if len(tile.Columns) == 0 {
			continue
		}
		ports := len(tile.Placements[0].Ports)
		usedPorts, own := make([]bool, ports), make([]uint64, max(int(slices.Max(tile.Columns))-ports+64, 0)/64)
		for _, column := range tile.Columns {
			if v := int(column) - ports; v < 0 {
				usedPorts[column] = true
			} else {
				own[v/64] |= 1 << (v % 64)
			}
		}
		for _, p := range tile.Placements {
			setBits(density, p.First, own)
			for i, v := range p.Ports {
				if usedPorts[i] {
					density[v/64] |= 1 << (v % 64)
				}
			}
		}
	}
	return density
}

// witness is a packed witness, in its parts.
type witness struct {
	bits []uint64
	wide []fr.Element
}

func (s *System) witness(packed []curve.Scalar) witness {
	bits, wide := s.Packing.Parts(packed)
	return witness{bits, unsafe.Slice((*fr.Element)(&wide[0]), len(wide))}
}

// Synthesize overwrites packed with the witness of one partition, on every processor. Its
// errors are those of [Verify].
func (s *System) Synthesize(ctx context.Context, p *vanilla.Proof, partition int, packed []curve.Scalar) error {
	w := s.witness(packed)
	clear(packed[:len(packed)-len(w.wide)])
	inputs, err := run(ctx, p, partition, func(i int) *builder {
		start := s.start(i)
		return newBuilder(nil, &cursor{bits: w.bits, position: s.Inputs + start.private, values: w.wide[s.Inputs+start.wide:]})
	})
	w.wide[0] = unit
	copy(w.wide[1:], inputs)
	return err
}
