package signals

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
	"math/big"
	"slices"

	"github.com/provegraph/provegraph/curve"
)

// A Shape describes a calculator's circuit.
type Shape struct {
	Curve     curve.Curve
	Variables int // the witness's length
	Inputs    int // the values that an input gives
}

// ErrField is the error for a calculator whose field is of no supported curve.
var ErrField = errors.New("its field is that of neither bn254 nor bls12-381: compile the circuit with --prime bn128 or bls12381")

// CurveOf returns the curve whose scalar field has that prime, or 0.
func CurveOf(prime *big.Int) curve.Curve {
	for _, c := range curve.All() {
		if prime.Cmp(c.Modulus()) == 0 {
			return c
		}
	}
	return 0
}

// Hash is all that a .wasm keeps of a signal's name.
func Hash(name string) uint64 {
	h := fnv.New64a()
	_, _ = io.WriteString(h, name) // it cannot fail
	return h.Sum64()
}

// A Place is a range of a circuit's input values, which are counted from 0.
type Place struct{ Start, Size int }

// A Table has the places of a circuit's input signals, by the [Hash] of their names.
type Table map[uint64]Place

// SignalSize returns how many values an input signal has, or 0 if there is none of that name.
func (t Table) SignalSize(name string) (int, error) { return t[Hash(name)].Size, nil }

// Arrange returns the count values of a complete input, in the circuit's order.
func (t Table) Arrange(input []Signal, count int) []curve.Scalar {
	values := make([]curve.Scalar, count)
	for _, signal := range input {
		copy(values[t[Hash(signal.Name)].Start:], signal.Values)
	}
	return values
}

// ReadTable reads the hash table in a .wasm's memory, for a circuit with that many
// input values. It also returns the number of the first input among all signals.
// An entry has a hash, a signal's number and, except in the first releases of
// circom 2.0, a size.
func ReadTable(memory []byte, hasSizes bool, inputs int) (t Table, first int, err error) {
	entrySize := 12
	if hasSizes {
		entrySize += 4
	}
	var starts []int
	for t = (Table{}); len(memory) >= entrySize; memory = memory[entrySize:] {
		if h := binary.LittleEndian.Uint64(memory); h != 0 {
			t[h] = Place{int(binary.LittleEndian.Uint32(memory[8:])), int(binary.LittleEndian.Uint32(memory[entrySize-4:]))}
			starts = append(starts, t[h].Start)
		}
	}
	slices.Sort(starts)
	if len(starts) > 0 {
		first = starts[0]
	}
	starts = append(starts, first+inputs)
	for h, place := range t {
		if !hasSizes { // a signal ends where the next starts
			next, _ := slices.BinarySearch(starts, place.Start+1)
			place.Size = starts[min(next, len(starts)-1)] - place.Start
		}
		place.Start -= first
		if place.Size < 0 || place.Start+place.Size > inputs {
			return nil, 0, errors.New("its table of input signals is not that of any known circom")
		}
		t[h] = place
	}
	return t, first, nil
}
