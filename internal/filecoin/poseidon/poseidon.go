// Package poseidon is Filecoin's Poseidon hash over BLS12-381's scalar field.
//
// The state has a tag and then the inputs. There are four full rounds, the partial
// rounds and four more full ones, and the hash is the state's second element. Filecoin's
// circuits add each round's keys after the S-boxes of the round before, and so does this
// package, because the values that the circuits allocate include those keys.
package poseidon

import (
	"sync"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
)

// HalfFullRounds is the number of full rounds on each side of the partial ones.
const HalfFullRounds = 4

// maxWidth is the largest state.
const maxWidth = 12

// Hasher is the hash for one number of inputs and one tag.
type Hasher struct {
	*permutation
	// firstOutput is what the first S-box gives for the tag, which is a constant.
	firstOutput fr.Element
	// Forms returns the input of each S-box after the first round, and then the hash, as
	// a linear combination of the outputs of earlier S-boxes.
	Forms func() [][]Term

	spread func() *spread
}

// The hashes that Filecoin uses. Each computes its constants on first use.
var (
	// Two, Eight and Eleven hash that many nodes or labels.
	Two    = hasher(width3, 1<<2-1)
	Eight  = hasher(lazy(9, 57), 1<<8-1)
	Eleven = hasher(lazy(12, 57), 1<<11-1)
	// Randomness derives the challenges and factors of a sector update.
	Randomness = hasher(width3, 1<<40)

	width3 = lazy(3, 55)
)

func lazy(width, partialRounds int) func() *permutation {
	return sync.OnceValue(func() *permutation { return newPermutation(width, partialRounds) })
}

func hasher(p func() *permutation, tag uint64) func() *Hasher {
	return sync.OnceValue(func() *Hasher {
		h := &Hasher{permutation: p(), firstOutput: fr.NewElement(tag)}
		var powers [2]fr.Element
		h.firstOutput.Add(&h.firstOutput, &h.InputKeys[0])
		sbox(&h.firstOutput, &h.OutputKeys[0][0], powers[:])
		h.Forms, h.spread = sync.OnceValue(h.findForms), sync.OnceValue(h.spreadConstants)
		return h
	})
}

// OfArity returns the hash of 2, 8 or 11 nodes.
func OfArity(n int) *Hasher { return [...]func() *Hasher{2: Two, 8: Eight, 11: Eleven}[n]() }

// TraceLen returns how many values [Hasher.Trace] writes.
func (h *Hasher) TraceLen() int {
	return 3*(h.width-1) + 4*((2*HalfFullRounds-1)*h.width+h.partialRounds) + 1
}

// Hash returns the hash of the inputs.
func (h *Hasher) Hash(inputs ...fr.Element) fr.Element {
	var trace [600]fr.Element
	return h.Trace(trace[:], inputs)
}

// Trace returns the hash, and writes the values that its circuit allocates. For each
// S-box these are its input x, x², x⁴ and its output. The first round has no input
// of its own, and nothing for the tag. The last value is the hash.
func (h *Hasher) Trace(trace, inputs []fr.Element) fr.Element {
	var buffers [2][maxWidth]fr.Element
	state, next := buffers[0][:h.width], buffers[1][:h.width]
	state[0] = h.firstOutput
	for i := 1; i < h.width; i++ {
		state[i].Add(&inputs[i-1], &h.InputKeys[i])
		sbox(&state[i], &h.OutputKeys[0][i], trace)
		trace[2], trace = state[i], trace[3:]
	}
	traced := func(x, key *fr.Element) {
		trace[0] = *x
		sbox(x, key, trace[1:])
		trace[3], trace = *x, trace[4:]
	}

	h.mds.apply(next, state)
	state, next = next, state
	for round := 1; round < len(h.OutputKeys); round++ {
		keys := h.OutputKeys[round]
		for i := range keys {
			traced(&state[i], &keys[i])
		}
		switch partial := round - HalfFullRounds; {
		case round == len(h.OutputKeys)-1:
			dot(&trace[0], h.mds[1], state)
		case len(keys) > 1:
			h.mds.apply(next, state)
			state, next = next, state
		default:
			h.shortcuts[partial].apply(state)
			if partial == h.partialRounds-1 {
				h.restore.apply(next[1:], state[1:])
				copy(state[1:], next[1:])
			}
		}
	}
	return trace[0]
}

// sbox sets x to x⁵ + key, and writes x² and x⁴ to powers.
func sbox(x, key *fr.Element, powers []fr.Element) {
	powers[0].Square(x)
	powers[1].Square(&powers[0])
	x.Mul(x, &powers[1]).Add(x, key)
}

// Term is a coefficient times the output of an earlier S-box. S-boxes are numbered in
// the order of the trace, and the number -1 stands for the constant one.
type Term struct {
	SBox        int
	Coefficient fr.Element
}

func (h *Hasher) findForms() (forms [][]Term) {
	// Each row of state has a coefficient for the constant, and one for each S-box.
	columns, boxes := h.TraceLen()/3+2, 0
	state := newMatrix(h.width, columns)
	form := func(row []fr.Element) (terms []Term) {
		for i, c := range row {
			if !c.IsZero() {
				terms = append(terms, Term{i - 1, c})
			}
		}
		return terms
	}
	for round, keys := range h.OutputKeys {
		for i := range keys {
			if round > 0 {
				forms = append(forms, form(state[i]))
			}
			clear(state[i])
			if round == 0 && i == 0 {
				state[0][0] = h.firstOutput
				continue
			}
			boxes++
			state[i][boxes].SetOne()
		}
		state = h.mds.times(state)
	}
	return append(forms, form(state[1]))
}
