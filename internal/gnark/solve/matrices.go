package solve

import (
	"os"
	"sync/atomic"

	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/prepared"
)

// A Circuit is what a key takes from its constraint system. It passes for one of gnark's systems
// only so that it can be given to package gnark, which knows it.
type Circuit struct {
	constraint.ConstraintSystem
	// System may be only an [gnarkview.Outline], unless the program leaves it to gnark's solver.
	System  gnarkview.System
	Program *Program
	// Terms counts those of A and B, and Tile is [TileOf] for the whole system. Both need a program that can run.
	Terms int
	Tile  func(side int) (curve.Tile, error)
}

// NewCircuit returns the circuit of a whole system and its program.
func NewCircuit(s gnarkview.System, program *Program) *Circuit {
	var terms atomic.Int64
	if program.Unknown == "" && !s.IsSparse() {
		arith.Parallel(len(s.Instructions), rowGrain, func(lo, hi int) {
			sum := 0
			s.EachRow(lo, hi, func(_ uint32, sides *[3][]constraint.Term) { sum += len(sides[0]) + len(sides[1]) })
			terms.Add(int64(sum))
		})
	}
	return &Circuit{System: s, Program: program, Terms: int(terms.Load()), Tile: func(side int) (curve.Tile, error) { return TileOf(s, side), nil }}
}

// BindingRows counts the rows v * 0 = 0 that snarkjs adds after the constraints, one
// for the constant and one for each public wire. Only a converted zkey has them.
func BindingRows(key *groth16.ProvingKey) int {
	if key.Form != groth16.CosetValues {
		return 0
	}
	return key.Public + 1
}

// IsPrepared reports whether a key has prepared points beside its file. path may be empty.
func IsPrepared(path string) bool {
	_, err := os.Stat(prepared.PathOf(path))
	return path != "" && err == nil
}

// UsefulMatrices returns how many of A, B and C are of use to a key: A and B if a card
// will evaluate a and b, and C too for prepared points.
func (c *Circuit) UsefulMatrices(key *groth16.ProvingKey, onCard bool, path string) int {
	const longRow = 16 // past which the program's shared sums are the quicker way to a and b
	switch {
	case c.Program.Unknown != "":
		return 0
	case IsPrepared(path):
		return 3
	case !onCard || c.Terms > longRow*c.System.NbConstraints:
		return 0
	case key.Domain.Size() <= prepared.MostAsItLoads:
		return 3
	}
	return 2
}

// AddMatrices gives a key so many of the matrices A, B and C.
func (c *Circuit) AddMatrices(key *groth16.ProvingKey, count int) error {
	// Whole matrices take 36 bytes for each term and tiles take 8, but only small proofs with whole ones are gathered.
	const mostWhole = 1 << 21
	if count == 0 {
		return nil
	}
	values := make([]curve.Scalar, len(c.System.Coefficients))
	arith.ID(key.Curve).Fr().ToMontgomeryVector(values, c.System.Coefficients)
	whole := []**curve.Matrix{&key.MatrixA, &key.MatrixB, &key.MatrixC}
	for side, tiled := range []**curve.TiledMatrix{&key.TiledA, &key.TiledB, &key.TiledC}[:count] {
		tile, err := c.Tile(side)
		if err != nil {
			return err
		}
		for wire := range BindingRows(key) {
			if side == 0 {
				tile.Values, tile.Columns = append(tile.Values, constraint.CoeffIdOne), append(tile.Columns, uint32(wire))
			}
			tile.Offsets = append(tile.Offsets, uint32(len(tile.Columns)))
		}
		if c.Terms > mostWhole {
			*tiled = &curve.TiledMatrix{Values: values, Tiles: []curve.Tile{tile}}
			continue
		}
		m := &curve.Matrix{Offsets: tile.Offsets, Columns: tile.Columns, Values: make([]curve.Scalar, len(tile.Values))}
		for i, index := range tile.Values {
			m.Values[i] = values[index]
		}
		*whole[side] = m
	}
	return nil
}

const rowGrain = 1 << 12

// TileOf returns one side of a system that has compiled to a program that can run. It uses every processor.
func TileOf(s gnarkview.System, side int) curve.Tile {
	t := curve.Tile{Offsets: hostmem.Make[uint32](s.NbConstraints + 1), Placements: []curve.Placement{{}}}
	arith.Parallel(len(s.Instructions), rowGrain, func(lo, hi int) {
		s.EachRow(lo, hi, func(row uint32, sides *[3][]constraint.Term) { t.Offsets[row+1] = uint32(len(sides[side])) })
	})
	for row := range s.NbConstraints {
		t.Offsets[row+1] += t.Offsets[row]
	}
	terms := int(t.Offsets[s.NbConstraints])
	t.Columns, t.Values = hostmem.Make[uint32](terms), hostmem.Make[uint32](terms)
	arith.Parallel(len(s.Instructions), rowGrain, func(lo, hi int) {
		s.EachRow(lo, hi, func(row uint32, sides *[3][]constraint.Term) {
			columns, values := t.Columns[t.Offsets[row]:t.Offsets[row+1]], t.Values[t.Offsets[row]:]
			for i, term := range sides[side] {
				columns[i], values[i] = term.VID, term.CID
			}
		})
	})
	return t
}
