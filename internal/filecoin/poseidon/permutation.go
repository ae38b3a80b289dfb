package poseidon

import (
	"math/big"
	"slices"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
)

// permutation holds the constants for one width of the state.
type permutation struct {
	width, partialRounds int
	mds                  matrix
	// InputKeys are added before the first S-boxes.
	InputKeys []fr.Element
	// OutputKeys has, for each round, a key to add after each of its S-boxes.
	OutputKeys [][]fr.Element

	// A partial round changes only the state's first element before it mixes. So the
	// other elements can be kept in a basis in which mixing is linear in the width, and
	// restore takes them back to the usual one after the last partial round.
	shortcuts []shortcut
	restore   matrix
}

// shortcut is the mixing step of one partial round.
type shortcut struct{ firstRow, firstColumn []fr.Element }

func (s shortcut) apply(state []fr.Element) {
	var first, product fr.Element
	dot(&first, s.firstRow, state)
	for i := range s.firstColumn {
		state[i+1].Add(&state[i+1], product.Mul(&s.firstColumn[i], &state[0]))
	}
	state[0] = first
}

func newPermutation(width, partialRounds int) *permutation {
	p := &permutation{width: width, partialRounds: partialRounds, mds: newMatrix(width, width)}
	for i, row := range p.mds {
		for j := range row { // a Cauchy matrix
			row[j].Inverse(new(fr.NewElement(uint64(i + j + width))))
		}
	}
	p.moveKeys(roundKeys(width, partialRounds))
	p.findShortcuts()
	return p
}

// moveKeys takes each round's keys back through the mixing before them. A partial
// round keeps only the key of its one S-box, and the rest go on to the round before.
func (p *permutation) moveKeys(keys matrix) {
	inverse, last := p.mds.inverse(), len(keys)-1
	p.InputKeys, p.OutputKeys = keys[0], newMatrix(len(keys), p.width)
	for round := last - 1; round >= 0; round-- {
		moved := p.OutputKeys[round]
		inverse.apply(moved, keys[round+1])
		if partial := round - HalfFullRounds; partial >= 0 && partial < p.partialRounds {
			for i := 1; i < p.width; i++ {
				keys[round][i].Add(&keys[round][i], &moved[i])
			}
			p.OutputKeys[round] = moved[:1]
		}
	}
}

// findShortcuts writes the matrix as [m vᵀ; w N]. If the rest of the state is Nʳz
// before round r, then the round gives the first element m x + vᵀNʳz, and turns z into
// z + N⁻⁽ʳ⁺¹⁾w x, where x is the S-box's output.
func (p *permutation) findShortcuts() {
	n := p.width - 1
	minor, v, w := newMatrix(n, n), matrix{p.mds[0][1:]}, make([]fr.Element, n)
	p.restore = newMatrix(n, n)
	for i := range n {
		copy(minor[i], p.mds[i+1][1:])
		w[i] = p.mds[i+1][0]
		p.restore[i][i].SetOne()
	}
	inverse := minor.inverse()
	for range p.partialRounds {
		column := make([]fr.Element, n)
		inverse.apply(column, w)
		p.shortcuts = append(p.shortcuts, shortcut{slices.Concat(p.mds[0][:1], v.times(p.restore)[0]), column})
		w, p.restore = column, minor.times(p.restore)
	}
}

// roundKeys draws the keys from the Grain shift register, as the Poseidon paper specifies.
func roundKeys(width, partialRounds int) matrix {
	var register []uint
	// A prime field, the S-box, the field's size, the width, the numbers of rounds, and padding.
	for _, field := range [][2]int{{1, 2}, {1, 4}, {fr.Bits, 12}, {width, 12}, {2 * HalfFullRounds, 10}, {partialRounds, 10}, {-1, 30}} {
		for i := field[1] - 1; i >= 0; i-- {
			register = append(register, uint(field[0]>>i&1))
		}
	}
	step := func() uint {
		out := register[0] ^ register[13] ^ register[23] ^ register[38] ^ register[51] ^ register[62]
		register = append(register[1:], out)
		return out
	}
	for range 160 {
		step()
	}
	draw := func() *big.Int {
		n := new(big.Int)
		for i := fr.Bits - 1; i >= 0; {
			if keep, bit := step(), step(); keep == 1 {
				n.SetBit(n, i, bit)
				i--
			}
		}
		return n
	}
	keys := newMatrix(2*HalfFullRounds+partialRounds, width)
	for _, row := range keys {
		for i := 0; i < width; {
			if n := draw(); n.Cmp(fr.Modulus()) < 0 {
				row[i].SetBigInt(n)
				i++
			}
		}
	}
	return keys
}
