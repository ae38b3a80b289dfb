package poseidon

import (
	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/lanes"
)

// spread has a hasher's constants with a block for each, so that eight hashes take a step together.
type spread struct {
	*lanes.Field
	inputKeys, firstOutput  lanes.Vec
	outputKeys              []lanes.Vec
	mds, restore            []lanes.Vec // diagonal k has the entries (i, i+k)
	firstRows, firstColumns []lanes.Vec
}

func (h *Hasher) spreadConstants() *spread {
	s := &spread{Field: arith.BLS12381.Fr().Lanes()}
	s.inputKeys, s.firstOutput = s.blocksOf(h.InputKeys[1:]...), s.blocksOf(h.firstOutput)
	s.mds, s.restore = s.diagonalsOf(h.mds), s.diagonalsOf(h.restore)
	for _, keys := range h.OutputKeys {
		s.outputKeys = append(s.outputKeys, s.blocksOf(keys...))
	}
	for _, shortcut := range h.shortcuts {
		s.firstRows, s.firstColumns = append(s.firstRows, s.blocksOf(shortcut.firstRow...)), append(s.firstColumns, s.blocksOf(shortcut.firstColumn...))
	}
	return s
}

func (s *spread) blocksOf(values ...fr.Element) lanes.Vec {
	all := s.Make(len(values))
	for i, n := 0, len(all)/len(values); i < len(values); i++ {
		s.Fill(all[i*n:][:n], values[i][:])
	}
	return all
}

func (s *spread) diagonalsOf(m matrix) (diagonals []lanes.Vec) {
	for k := range m {
		var entries []fr.Element
		for i, row := range m {
			entries = append(entries, row[(i+k)%len(m)])
		}
		diagonals = append(diagonals, s.blocksOf(entries...))
	}
	return diagonals
}

// TraceAll is [Hasher.Trace] for many hashes, eight at a time. Their inputs lie one after another, and so do their traces.
func (h *Hasher) TraceAll(traces, inputs []fr.Element) {
	s, arity, length := h.spread(), h.width-1, h.TraceLen()
	t := &tracer{spread: s, block: len(s.firstOutput), at: make([]uint32, h.width*lanes.Width)}
	for _, v := range [...]*lanes.Vec{&t.state, &t.twice, &t.x, &t.y} {
		*v = s.Make(2 * h.width)
	}
	state, n := t.state[:h.width*t.block], t.block
	for count := len(inputs) / arity; count > 0; count -= t.count {
		t.count, t.trace, t.length = min(count, lanes.Width), arith.View[uint64](traces), length
		s.Load(state[n:], arith.View[uint64](inputs), s.Words, t.places(arity, 1, arity))
		s.Add(state[n:], state[n:], s.inputKeys)
		copy(state, s.firstOutput)
		t.sboxes(state[n:], s.outputKeys[0][n:], false)
		t.mix(state, s.mds)
		for round := 1; round < len(s.outputKeys); round++ {
			keys := s.outputKeys[round]
			t.sboxes(state[:len(keys)], keys, true)
			if len(keys) > n {
				t.mix(state, s.mds)
				continue
			}
			partial := round - HalfFullRounds
			t.shortcut(state, s.firstRows[partial], s.firstColumns[partial])
			if partial == h.partialRounds-1 {
				t.mix(state[n:], s.restore)
			}
		}
		s.Store(t.trace, s.Words, t.places(1, 0, length), state[n:2*n])
		traces, inputs = traces[t.count*length:], inputs[t.count*arity:]
	}
}

// A tracer has the state of up to eight hashes, with a block for each element.
type tracer struct {
	*spread
	block, count       int
	state, twice, x, y lanes.Vec
	trace              []uint64 // what is left of the first hash's
	length             int
	at                 []uint32
}

// places returns the indices of some blocks that lie step apart, with gap from one hash to the next. Spare lanes repeat the last hash.
func (t *tracer) places(blocks, step, gap int) []uint32 {
	at := t.at[:blocks*lanes.Width]
	for i := range at {
		at[i] = uint32(i/lanes.Width*step + min(i%lanes.Width, t.count-1)*gap)
	}
	return at
}

// sboxes sets each element of v to its fifth power plus its key, and traces that.
func (t *tracer) sboxes(v, keys lanes.Vec, withInputs bool) {
	each := 3
	if withInputs {
		each++
	}
	at, power, next := t.places(len(v)/t.block, each, t.length), t.x[:len(v)], t.trace
	put := func(values lanes.Vec) {
		t.Store(next, t.Words, at, values)
		next = next[t.Words:]
	}
	if withInputs {
		put(v)
	}
	t.Square(power, v)
	put(power)
	t.Square(power, power)
	put(power)
	t.Mul(v, v, power)
	t.Add(v, v, keys)
	put(v)
	t.trace = t.trace[len(v)/t.block*each*t.Words:]
}

// mix multiplies v by a matrix, as a sum over its diagonals.
func (t *tracer) mix(v lanes.Vec, diagonals []lanes.Vec) {
	copy(t.twice, v)
	copy(t.twice[len(v):], v)
	turned := func(k int) lanes.Vec { return t.twice[k*t.block:][:len(v)] }
	k := len(diagonals) % 2
	if k == 1 {
		t.Mul(v, v, diagonals[0])
	} else {
		clear(v)
	}
	for two := t.x[:len(v)]; k < len(diagonals); k += 2 {
		t.Dot(two, diagonals[k], turned(k), diagonals[k+1], turned(k+1))
		t.Add(v, v, two)
	}
}

// shortcut is [shortcut.apply].
func (t *tracer) shortcut(v, firstRow, firstColumn lanes.Vec) {
	n := t.block
	products, copies := t.x[:len(v)], t.y[:len(v)-n]
	t.Mul(products, v, firstRow)
	for done := copy(copies, v[:n]); done < len(copies); done *= 2 {
		copy(copies[done:], copies[:done])
	}
	t.Mul(copies, copies, firstColumn)
	t.Add(v[n:], v[n:], copies)
	for len(products) > n {
		half := len(products) / n / 2 * n
		t.Add(products[:half], products[:half], products[len(products)-half:])
		products = products[:len(products)-half]
	}
	copy(v, products)
}
