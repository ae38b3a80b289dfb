package gnarkfile

import (
	"errors"
	"math"
	"slices"

	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/fxamacker/cbor/v2"

	"github.com/provegraph/provegraph/gnark/internal/gnarkview"
)

var (
	errIndex = errors.New("an instruction names a wire, coefficient or constraint that does not exist")
	errOrder = errors.New("its instructions do not solve each wire once, from the wires of earlier levels")
)

// A wire's progress in a rehearsal.
const (
	unsolved uint8 = iota
	inThisLevel
	solved
)

// rehearsal follows gnark's solver through a system without any values. The
// solver panics where a system is wrong, and on its own goroutines that would end
// the process.
type rehearsal struct {
	gnarkview.System
	coefficients coefficients
	tags         []cbor.RawTag // for each blueprint

	wires  []uint8
	fresh  []uint32 // the wires that this level solves
	rows   []bool
	tables map[*constraint.BlueprintLookupHint[constraint.U64]]int // their lengths

	row constraint.R1C
}

// coefficients is a system's table of them.
type coefficients interface {
	GetNbCoefficients() int
	GetCoefficient(i int) constraint.U64
	Uint64(constraint.U64) (uint64, bool)
}

func rehearse(s gnarkview.System, table coefficients, tags []cbor.RawTag) error {
	// All wires but a hint's unused outputs appear in the instructions' data.
	const unusedOutputs = 1 << 20
	if len(s.Public) == 0 || s.NbInternalVariables < 0 || s.NbInternalVariables > len(s.CallData)+unusedOutputs ||
		s.NbConstraints < 0 || s.NbConstraints > len(s.Instructions) {
		return errors.New("its counts make no sense")
	}
	r := &rehearsal{
		System: s, coefficients: table, tags: tags, wires: make([]uint8, s.Shape().Wires), rows: make([]bool, s.NbConstraints),
		tables: map[*constraint.BlueprintLookupHint[constraint.U64]]int{},
	}
	for i := range len(s.Public) + len(s.Secret) {
		r.wires[i] = solved
	}
	if !r.tablesFit() {
		return errIndex
	}
	if !r.messagesFit() {
		return errors.New("a message names a wire or a place that does not exist")
	}
	if s.HasGKRBlueprints() { // only solving them shows which wires they give
		return nil
	}
	errLevels, seen := errors.New("its levels do not list each instruction once"), make([]bool, len(s.Instructions))
	for _, level := range s.Levels {
		for _, i := range level {
			if int(i) >= len(seen) || seen[i] {
				return errLevels
			}
			seen[i] = true
			if err := r.run(s.Instructions[i]); err != nil {
				return err
			}
		}
		for _, wire := range r.fresh {
			r.wires[wire] = solved
		}
		r.fresh = r.fresh[:0]
	}
	switch {
	case slices.Contains(seen, false):
		return errLevels
	case slices.Contains(r.wires, unsolved):
		return errOrder
	}
	return nil
}

func (r *rehearsal) run(packed constraint.PackedInstruction) error {
	if int(packed.BlueprintID) >= len(r.Blueprints) || packed.StartCallData >= uint64(len(r.CallData)) {
		return errIndex
	}
	rest := r.CallData[packed.StartCallData:]
	if int(rest[0]) > len(rest) { // the data starts with its size
		return errIndex
	}
	in := constraint.Instruction{ConstraintOffset: packed.ConstraintOffset, WireOffset: packed.WireOffset, Calldata: rest[:rest[0]]}
	if isBatchInverse(r.tags[packed.BlueprintID]) {
		return r.invert(in)
	}
	switch b := r.Blueprints[packed.BlueprintID].(type) {
	case *constraint.BlueprintGenericR1C:
		return r.constraint(b, in)
	case *constraint.BlueprintGenericHint:
		return r.callHint(in.Calldata)
	case *constraint.BlueprintLookupHint[constraint.U64]:
		return r.lookUp(r.tables[b], in)
	}
	return errors.New("it has an instruction that no R1CS has")
}

// constraint's data is its size, three counts, and the terms. It solves the one
// term that is not known.
func (r *rehearsal) constraint(b *constraint.BlueprintGenericR1C, in constraint.Instruction) error {
	data := in.Calldata
	if len(data) < 4 || uint64(len(data)) != 4+2*(uint64(data[1])+uint64(data[2])+uint64(data[3])) ||
		int(in.ConstraintOffset) >= len(r.rows) || r.rows[in.ConstraintOffset] {
		return errIndex
	}
	r.rows[in.ConstraintOffset] = true
	b.DecompressR1C(&r.row, in)
	found := false
	for _, terms := range []constraint.LinearExpression{r.row.L, r.row.R, r.row.O} {
		for _, t := range terms {
			switch {
			case t.IsConstant() || !r.exists(t):
				return errIndex
			case r.wires[t.VID] == solved:
			case found || t.CID == constraint.CoeffIdZero:
				return errOrder
			default:
				found = true
				if err := r.solve(t.VID, 1); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// callHint's data is its size, its identity, counted sums, and the range of its outputs.
func (r *rehearsal) callHint(data []uint32) error {
	if len(data) < 3 {
		return errIndex
	}
	outputs, ok := r.skipSums(data[3:], data[2])
	name, known := r.MHintsDependencies[solver.HintID(data[1])]
	if !ok || !known || len(outputs) != 2 || outputs[0] > outputs[1] {
		return errIndex
	}
	// Nothing catches the panic of a fast hint, and these two divide by their second input.
	if gnarkview.IsFast(name) && (name == gnarkview.CountHint || name == gnarkview.DecomposeHint) && !r.secondIsSize(data[3:], data[2]) {
		return errors.New("a range check or a lookup has no size")
	}
	return r.solve(outputs[0], outputs[1]-outputs[0])
}

// secondIsSize reports whether the second of so many checked sums is a constant from 1 to 2^32-1.
func (r *rehearsal) secondIsSize(sums []uint32, count uint32) bool {
	if count < 2 {
		return false
	}
	second, _ := r.skipSums(sums, 1)
	if second[0] != 1 {
		return false
	}
	t := constraint.Term{CID: second[1], VID: second[2]}
	size, small := r.coefficients.Uint64(r.coefficients.GetCoefficient(t.CoeffID()))
	return (t.IsConstant() || t.VID == 0) && small && size >= 1 && size <= math.MaxUint32
}

// invert's data is its size and counted sums.
func (r *rehearsal) invert(in constraint.Instruction) error {
	data := in.Calldata
	if len(data) < 2 {
		return errIndex
	}
	if _, ok := r.skipSums(data[2:], data[1]); !ok {
		return errIndex
	}
	return r.solve(in.WireOffset, data[1])
}

// lookUp's data is its size, how much of the table it sees, and counted sums.
func (r *rehearsal) lookUp(entries int, in constraint.Instruction) error {
	data := in.Calldata
	if len(data) < 3 || int(data[1]) > entries {
		return errIndex
	}
	if _, ok := r.skipSums(data[3:], data[2]); !ok {
		return errIndex
	}
	return r.solve(in.WireOffset, data[2])
}

func (r *rehearsal) solve(first, count uint32) error {
	if uint64(first)+uint64(count) > uint64(len(r.wires)) {
		return errIndex
	}
	for wire := first; wire-first < count; wire++ {
		if r.wires[wire] != unsolved {
			return errOrder
		}
		r.wires[wire], r.fresh = inThisLevel, append(r.fresh, wire)
	}
	return nil
}

func (r *rehearsal) exists(t constraint.Term) bool {
	return t.CoeffID() < r.coefficients.GetNbCoefficients() && (t.IsConstant() || t.WireID() < len(r.wires))
}

// skipSums checks so many counted lists of terms, and returns what follows them.
func (r *rehearsal) skipSums(data []uint32, count uint32) (rest []uint32, ok bool) {
	for range count {
		if len(data) == 0 || int(data[0]) > (len(data)-1)/2 {
			return nil, false
		}
		end := 1 + 2*int(data[0])
		for i := 1; i < end; i += 2 {
			if !r.exists(constraint.Term{CID: data[i], VID: data[i+1]}) {
				return nil, false
			}
		}
		data = data[end:]
	}
	return data, true
}

// tablesFit checks and counts the entries of each lookup table.
func (r *rehearsal) tablesFit() bool {
	for _, b := range r.Blueprints {
		table, ok := b.(*constraint.BlueprintLookupHint[constraint.U64])
		if !ok {
			continue
		}
		for rest := table.EntriesCalldata; len(rest) > 0; r.tables[table]++ {
			if rest, ok = r.skipSums(rest, 1); !ok {
				return false
			}
		}
	}
	return true
}

// messagesFit checks what the solver prints, and what it words a failure with.
func (r *rehearsal) messagesFit() bool {
	outside := func(i, n int) bool { return i < 0 || i >= n }
	for _, i := range r.MDebug {
		if outside(i, len(r.DebugInfo)) {
			return false
		}
	}
	symbols := r.SymbolTable
	for _, message := range slices.Concat(r.Logs, r.DebugInfo) {
		for _, terms := range message.ToResolve {
			if slices.ContainsFunc(terms, func(t constraint.Term) bool { return !r.exists(t) }) {
				return false
			}
		}
		for _, place := range message.Stack {
			if outside(place, len(symbols.Locations)) || outside(symbols.Locations[place].FunctionID, len(symbols.Functions)) {
				return false
			}
		}
	}
	return true
}
