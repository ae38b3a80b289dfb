//go:build linux

package plantest

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/stages"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// circuit has a row for each variable after the public ones. Every eighth variable is a
// product of two sums of earlier ones, and the others are bits.
type circuit struct {
	*circom.ConstraintSystem
	wide uint64 // the variables that are not bits
}

const variables, public = 58, 2

func newCircuit(c curve.Curve, random *rand.Rand) circuit {
	cs := circuit{&circom.ConstraintSystem{Curve: c, Variables: variables, Public: public}, 1<<(1+public) - 1}
	f := arith.ID(c).Fr()
	row := func(m *curve.Matrix, terms ...int) {
		for term := range slices.Chunk(terms, 2) {
			k := f.Sub(curve.Scalar{uint64(max(term[1], 0))}, curve.Scalar{uint64(max(-term[1], 0))})
			m.Columns, m.Values = append(m.Columns, uint32(term[0])), append(m.Values, circom.Coefficient(c, k))
		}
		m.Offsets = append(m.Offsets, uint32(len(m.Columns)))
	}
	cs.A.Offsets, cs.B.Offsets, cs.C.Offsets = []uint32{0}, []uint32{0}, []uint32{0}
	for v := 1 + public; v < variables; v++ {
		switch {
		case v%8 != 0:
			row(&cs.A, 0, 1, v, -1)
			row(&cs.B, v, 1)
			row(&cs.C)
			continue
		case v == 16: // a wide value that is often one
			row(&cs.A, v-1, 1)
			row(&cs.B, v-1, 1)
		default:
			row(&cs.A, 0, 5, 1+random.IntN(v-2), 3, v-1, 1)
			row(&cs.B, 0, -7, 1+random.IntN(public), 1)
		}
		row(&cs.C, v, 1)
		cs.wide |= 1 << v
	}
	return cs
}

// assignment returns a random witness with its a and b.
func (c circuit) assignment(random *rand.Rand) stages.Values {
	f, rows := arith.ID(c.Curve).Fr(), c.A.Rows()
	v := stages.Values{Witness: make([]curve.Scalar, variables), A: make([]curve.Scalar, rows), B: make([]curve.Scalar, rows)}
	copy(v.Witness, []curve.Scalar{{1}, {random.Uint64N(3)}, {random.Uint64(), random.Uint64(), random.Uint64()}})
	evaluate := func() {
		f.MatrixVector(v.A, c.A.Offsets, c.A.Columns, c.A.Values, v.Witness)
		f.MatrixVector(v.B, c.B.Offsets, c.B.Columns, c.B.Values, v.Witness)
	}
	for i := 1 + public; i < variables; i++ {
		v.Witness[i] = curve.Scalar{random.Uint64N(2)}
		if c.wide>>i&1 == 1 {
			evaluate()
			v.Witness[i] = f.FromMontgomery(f.Mul(v.A[i-1-public], v.B[i-1-public]))
		}
	}
	evaluate()
	return v
}

// bellmanKey has no matrices, and knows the logarithms of its points.
func (c circuit) bellmanKey() *groth16.ProvingKey {
	f, ceremony := arith.BLS12381.Fr(), workload.NewCeremony(c.A.Rows(), "test")
	basis := arith.Lagrange(f, ceremony.Domain.LogSize, ceremony.Domain.Root, f.One(), ceremony.Tau, curve.Scalar{1})
	var at [3][]curve.Scalar
	for side, m := range []curve.Matrix{c.A, c.B, c.C} {
		at[side] = make([]curve.Scalar, variables)
		f.VectorMatrix(at[side], m.Offsets, m.Columns, m.Values, basis)
	}
	all := []uint64{1<<variables - 1}
	return ceremony.Key(workload.Polynomials{
		Inputs: 1 + public, Variables: variables, InA: all, InB: all, At: func(side, v int) fr.Element { return fr.Element(at[side][v]) },
	})
}

// tiledKey has the form of Filecoin's keys.
func (c circuit) tiledKey() *groth16.ProvingKey {
	tiled := func(m curve.Matrix) *curve.TiledMatrix {
		tile := curve.Tile{Offsets: m.Offsets, Columns: m.Columns, Placements: []curve.Placement{{Ports: []uint32{0, 1}, First: 2}}}
		for i := range m.Values {
			tile.Values = append(tile.Values, uint32(i))
		}
		return &curve.TiledMatrix{Values: m.Values, Tiles: []curve.Tile{tile}}
	}
	key := c.bellmanKey()
	key.TiledA, key.TiledB, key.TiledC, key.Packing = tiled(c.A), tiled(c.B), tiled(c.C), curve.NewPacking(c.Curve, variables, []uint64{c.wide})
	return key
}

// packable is a witness that can be synthesized in either form.
type packable []curve.Scalar

func (packable) Rows() int              { return 0 }
func (s packable) Again() stages.Source { return s }

func (s packable) Synthesize(_ context.Context, _ *groth16.ProvingKey, dst stages.Values) error {
	copy(dst.Witness, s)
	return nil
}

func (s packable) SynthesizePacked(_ context.Context, key *groth16.ProvingKey, dst []curve.Scalar) error {
	clear(dst)
	ones, wide := key.Packing.Parts(dst)
	for v, value := range s {
		if i, isWide := key.Packing.Find(v); isWide {
			wide[i] = arith.ID(key.Curve).Fr().ToMontgomery(value)
		} else {
			ones[v/64] |= value[0] << (v % 64)
		}
	}
	return nil
}
