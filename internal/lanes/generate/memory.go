package main

import (
	"slices"

	b "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// eachBlock emits a function between blocks and the numbers at memory + stride*at[i]. It stops at an index above limit,
// and returns how many blocks are left. move is given the addresses of a block's numbers.
func (f *field) eachBlock(name string, prefetch bool, move func(block operand.Mem, lanes [8]operand.Mem)) {
	f.begin(name, "(c *[12]uint64, x, memory *uint64, at *uint32, blocks, stride, limit int) (left int)")
	f.useConstants()
	x, memory, at, blocks := pointer("x"), argument("memory"), pointer("at"), argument("blocks")
	stride, limit := argument("stride"), b.ZMM()
	b.VPBROADCASTD(b.Load(b.Param("limit"), b.GP64()).(reg.GP).As32(), limit)
	repeat("block", blocks, func() {
		indices, outside := b.YMM(), b.K()
		b.VMOVDQU32(at, indices)
		const above = 6
		b.VPCMPUD(operand.U8(above), limit.AsY(), indices, outside)
		b.KORTESTB(outside, outside)
		b.JNZ(operand.LabelRef("done"))
		address := func(i int) operand.Mem {
			offset := b.GP64()
			b.MOVL(at.Offset(4*i), offset.As32())
			b.IMULQ(stride, offset)
			return operand.Mem{Base: memory, Index: offset, Scale: 8}
		}
		var lanes [8]operand.Mem
		if prefetch {
			const ahead = 4
			b.CMPQ(blocks, operand.U8(ahead))
			b.JLE(operand.LabelRef("move"))
			for i := range lanes {
				number := address(ahead*len(lanes) + i)
				b.PREFETCHT0(number)
				b.PREFETCHT0(number.Offset(8*f.words - 1))
			}
			b.Label("move")
		}
		for i := range lanes {
			lanes[i] = address(i)
		}
		move(x, lanes)
		b.ADDQ(operand.U8(4*len(lanes)), at.Base)
		f.next(x)
	})
	b.Label("done")
	b.Store(blocks, b.Return("left"))
	end()
}

// gather moves two words at a time. One register takes those of the even lanes, and another those of the odd ones.
func (f *field) gather() {
	f.eachBlock("gather", true, func(block operand.Mem, lanes [8]operand.Mem) {
		words := registers(f.words)
		for word := 0; word < f.words; word += 2 {
			halves := [2]reg.VecVirtual{b.ZMM(), b.ZMM()}
			for i, lane := range lanes {
				if half := halves[i%2]; i < 2 {
					b.VBROADCASTI64X2(lane.Offset(8*word), half)
				} else {
					b.VINSERTI64X2(operand.U8(i/2), lane.Offset(8*word), half, half)
				}
			}
			b.VPUNPCKLQDQ(halves[1], halves[0], words[word])
			b.VPUNPCKHQDQ(halves[1], halves[0], words[word+1])
		}
		limbs := recut(words, 64, f.limbs, limbBits)
		for _, limb := range limbs {
			b.VPANDQ(f.mask, limb, limb)
		}
		f.store(block, limbs)
	})
}

func (f *field) scatter() {
	f.eachBlock("scatter", false, func(block operand.Mem, lanes [8]operand.Mem) {
		words := recut(f.load(block), limbBits, f.words, 64)
		halves := registers(f.words)
		for word := 0; word < f.words; word += 2 {
			b.VPUNPCKLQDQ(words[word+1], words[word], halves[word])
			b.VPUNPCKHQDQ(words[word+1], words[word], halves[word+1])
		}
		for i, lane := range slices.Backward(lanes[:]) { // so that of two with one index, the first wins
			for word := 0; word < f.words; word += 2 {
				b.VEXTRACTI64X2(operand.U8(i/2), halves[word+i%2], lane.Offset(8*word))
			}
		}
	})
}

// recut cuts a number with pieces of one width into count pieces of another. Each may have extra bits above that.
func recut(x number, width, count, newWidth int) number {
	z := registers(count)
	for i := range z {
		first := i * newWidth / width
		b.VPSRLQ(operand.U8(i*newWidth%width), x[first], z[i])
		for j := first + 1; j < len(x) && j*width < (i+1)*newWidth; j++ {
			piece := b.ZMM()
			b.VPSLLQ(operand.U8(j*width-i*newWidth), x[j], piece)
			b.VPORQ(piece, z[i], z[i])
		}
	}
	return z
}
