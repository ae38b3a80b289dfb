// Command blake writes BLAKE2b's compression (RFC 7693) in general registers, for package blake.
package main

import (
	b "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const wordSize, blockWords, rounds = 8, 16, 12

var (
	iv = [8]uint64{
		0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
		0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179,
	}
	sigma = [10][blockWords]int{
		{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
		{14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3},
		{11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4},
		{7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8},
		{9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13},
		{2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9},
		{12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11},
		{13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10},
		{6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5},
		{10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0},
	}
)

// state has sixteen words and fifteen registers, so words 8 and 10 take turns in one.
type state struct {
	v       [blockWords]reg.GPPhysical
	spilled operand.Mem // places for words 8 to 10
	loaded  int
	message operand.Mem
}

func word(m operand.Mem, i int) operand.Mem { return m.Offset(i * wordSize) }

func (s *state) at(i int) reg.GPPhysical {
	if (i == 8 || i == 10) && i != s.loaded {
		b.MOVQ(s.v[i], word(s.spilled, s.loaded-8))
		b.MOVQ(word(s.spilled, i-8), s.v[i])
		s.loaded = i
	}
	return s.v[i]
}

// mix is the function G on a column, or with a slant of 1 on a diagonal.
func (s *state) mix(column, slant int, words []int) {
	row := func(r int) reg.GPPhysical { return s.at(4*r + (column+r*slant)%4) }
	for half, turns := range [2][2]operand.U8{{32, 24}, {16, 63}} {
		b.ADDQ(word(s.message, words[half]), row(0)) // first, since row 1 is the last to be ready
		for step, turn := range turns {
			sum, turned := row(2*step), row(3-2*step)
			b.ADDQ(row(1+2*step), sum)
			b.XORQ(sum, turned)
			b.RORQ(turn, turned)
		}
	}
}

func main() {
	b.ConstraintExpr("!purego")
	b.TEXT("compress", b.NOSPLIT, "func(words *[8]uint64, taken uint64, data *byte, blocks int)")
	b.Pragma("noescape")
	s := &state{spilled: b.AllocLocal(3 * wordSize), message: b.AllocLocal(blockWords * wordSize), v: [blockWords]reg.GPPhysical{
		reg.RAX, reg.RBX, reg.RCX, reg.RDX, reg.RSI, reg.RDI, reg.RBP, reg.R8,
		reg.R9, reg.R10, reg.R9, reg.R11, reg.R12, reg.R13, reg.R14, reg.R15,
	}}
	chain, taken, data, blocks := b.AllocLocal(8*wordSize), b.AllocLocal(wordSize), b.AllocLocal(wordSize), b.AllocLocal(wordSize)
	spare := s.v[15]
	b.MOVQ(b.Load(b.Param("taken"), spare), taken)
	b.MOVQ(b.Load(b.Param("data"), spare), data)
	b.MOVQ(b.Load(b.Param("blocks"), spare), blocks)
	b.Load(b.Param("words"), spare)
	for i := range 8 {
		b.MOVQ(word(operand.Mem{Base: spare}, i), s.v[i])
	}

	b.Label("block")
	b.MOVQ(data, spare)
	for i := 0; i < blockWords; i += 2 {
		b.MOVOU(word(operand.Mem{Base: spare}, i), reg.X0)
		b.MOVOU(reg.X0, word(s.message, i))
	}
	b.ADDQ(operand.U32(blockWords*wordSize), data)
	b.ADDQ(operand.U32(blockWords*wordSize), taken)
	b.MOVQ(operand.U64(iv[2]), spare)
	b.MOVQ(spare, word(s.spilled, 2))
	s.loaded = 8
	for i := range 8 {
		b.MOVQ(s.v[i], word(chain, i))
		if 8+i != 10 {
			b.MOVQ(operand.U64(iv[i]), s.v[8+i])
		}
	}
	b.XORQ(taken, s.v[12])
	for round := range rounds {
		for g := range 8 {
			s.mix(g%4, g/4, sigma[round%len(sigma)][2*g:])
		}
	}
	for i := range 8 {
		b.XORQ(word(chain, i), s.v[i])
		b.XORQ(s.at(8+i), s.v[i])
	}
	b.DECQ(blocks)
	b.JNZ(operand.LabelRef("block"))

	b.Load(b.Param("words"), spare)
	for i := range 8 {
		b.MOVQ(s.v[i], word(operand.Mem{Base: spare}, i))
	}
	b.RET()
	b.Generate()
}
