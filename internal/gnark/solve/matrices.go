package solve

import (
	"os"

	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/prepared"
)

// BindingRows counts the rows v * 0 = 0 that snarkjs adds after the constraints, one
// for the constant and one for each public wire. Only a converted zkey has them.
func BindingRows(key *groth16.ProvingKey) int {
	if key.Form != groth16.CosetValues {
		return 0
	}
	return key.Public + 1
}

// rowsOf returns the data of each row of a system that has compiled.
func rowsOf(s gnarkview.System) (rows [][]uint32, terms int) {
	rows = make([][]uint32, s.NbConstraints)
	for _, packed := range s.Instructions {
		if _, isRow := s.Blueprints[packed.BlueprintID].(*constraint.BlueprintGenericR1C); isRow {
			data := s.CallData[packed.StartCallData:]
			rows[packed.ConstraintOffset], terms = data[:data[0]], terms+int(data[1]+data[2])
		}
	}
	return rows, terms
}

// AddUsefulMatrices calls [AddMatrices] if the system has compiled, and a card will
// evaluate a and b or the key has prepared points beside its file. path may be empty.
func AddUsefulMatrices(key *groth16.ProvingKey, s gnarkview.System, onCard bool, path string) {
	_, err := os.Stat(prepared.PathOf(path))
	isPrepared := path != "" && err == nil
	if program, err := For(s); err == nil && program.Unknown == "" && (isPrepared || onCard) {
		AddMatrices(key, s, !isPrepared)
	}
}

// AddMatrices gives a key the matrices of its system, which must have compiled to a program that
// can run. If onlyShort is set, it does nothing if the rows are so long that the program's shared
// sums are the quicker way to a and b.
func AddMatrices(key *groth16.ProvingKey, s gnarkview.System, onlyShort bool) {
	// Whole matrices take 36 bytes for each term and tiles take 8, but only small proofs with whole ones are gathered.
	const longRow, mostWhole = 16, 1 << 21
	rows, terms := rowsOf(s)
	if onlyShort && terms > longRow*len(rows) {
		return
	}
	values := make([]curve.Scalar, len(s.Coefficients))
	arith.ID(s.Curve).Fr().ToMontgomeryVector(values, s.Coefficients)
	whole := []**curve.Matrix{&key.MatrixA, &key.MatrixB, &key.MatrixC}
	for side, tiled := range []**curve.TiledMatrix{&key.TiledA, &key.TiledB, &key.TiledC} {
		tile := tileOf(rows, side, BindingRows(key))
		if terms > mostWhole {
			*tiled = &curve.TiledMatrix{Values: values, Tiles: []curve.Tile{tile}}
			continue
		}
		m := &curve.Matrix{Offsets: tile.Offsets, Columns: tile.Columns, Values: make([]curve.Scalar, len(tile.Values))}
		for i, index := range tile.Values {
			m.Values[i] = values[index]
		}
		*whole[side] = m
	}
}

func tileOf(rows [][]uint32, side, binding int) curve.Tile {
	t := curve.Tile{Offsets: make([]uint32, 1, 1+len(rows)+binding), Placements: []curve.Placement{{}}}
	for _, data := range rows {
		if data != nil {
			pairs := data[4:]
			for _, count := range data[1 : 1+side] {
				pairs = pairs[2*count:]
			}
			for i := range data[1+side] {
				t.Values, t.Columns = append(t.Values, pairs[2*i]), append(t.Columns, pairs[2*i+1])
			}
		}
		t.Offsets = append(t.Offsets, uint32(len(t.Columns)))
	}
	for wire := range binding {
		if side == 0 {
			t.Values, t.Columns = append(t.Values, constraint.CoeffIdOne), append(t.Columns, uint32(wire))
		}
		t.Offsets = append(t.Offsets, uint32(len(t.Columns)))
	}
	return t
}
