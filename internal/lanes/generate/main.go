// Command generate writes the assembly of package lanes. It is a module of its own, so that users do not depend on avo.
//
// A number is cut into limbs of 52 bits, and a register holds one limb of eight numbers. The modulus is an argument,
// so one set of functions serves all the fields of one length.
package main

import (
	"fmt"
	"strings"

	b "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	b.ConstraintExpr("!purego")
	for _, words := range []int{4, 6} {
		f := &field{words: words, limbs: (64*words + limbBits - 1) / limbBits}
		f.elementwise("mul", 2, func(x []operand.Mem) number { return f.mul(f.load(x[0]), f.inMemory(x[1])) })
		f.elementwise("add", 2, func(x []operand.Mem) number { return f.add(f.load(x[0]), f.inMemory(x[1])) })
		f.elementwise("sub", 2, func(x []operand.Mem) number { return f.sub(f.load(x[0]), f.inMemory(x[1])) })
		f.elementwise("square", 1, func(x []operand.Mem) number { return f.divide(f.addSquare(f.product(), f.load(x[0]))) })
		f.elementwise("dot", 4, func(x []operand.Mem) number {
			t := f.addProduct(f.product(), f.load(x[0]), f.inMemory(x[1]))
			return f.divide(f.addProduct(t, f.load(x[2]), f.inMemory(x[3])))
		})
		f.gather()
		f.scatter()
		f.zeros()
		f.choose()
		if words == 4 { // the scalar fields
			f.butterflies("spread", func(x, y, w number) (number, number) {
				y = f.mul(y, w)
				return f.add(x, y), f.sub(x, y)
			})
			f.butterflies("merge", func(x, y, w number) (number, number) { return f.add(x, y), f.mul(f.sub(x, y), w) })
		}
	}
	b.Generate()
}

func (f *field) begin(name, arguments string) {
	b.TEXT(fmt.Sprint(name, f.words), b.NOSPLIT, "func"+arguments)
	b.Pragma("noescape")
}

func end() {
	b.VZEROUPPER()
	b.RET()
}

func argument(name string) reg.Register { return b.Load(b.Param(name), b.GP64()) }

func pointer(name string) operand.Mem { return operand.Mem{Base: argument(name)} }

// repeat runs body count times, which must not be 0.
func repeat(label string, count reg.Register, body func()) {
	b.Label(label)
	body()
	b.DECQ(count)
	b.JNZ(operand.LabelRef(label))
}

// next moves pointers on by one block.
func (f *field) next(pointers ...operand.Mem) {
	for _, p := range pointers {
		b.ADDQ(operand.U32(f.limbs*registerSize), p.Base)
	}
}

func (f *field) elementwise(name string, operands int, op func(x []operand.Mem) number) {
	names := []string{"x", "y", "v", "w"}[:operands]
	f.begin(name, "(c *[12]uint64, z, "+strings.Join(names, ", ")+" *uint64, blocks int)")
	f.useConstants()
	z, x := pointer("z"), make([]operand.Mem, operands)
	for i := range x {
		x[i] = pointer(names[i])
	}
	repeat("block", argument("blocks"), func() {
		f.store(z, op(x))
		f.next(append(x, z)...)
	})
	end()
}

// butterflies takes groups of two runs of half blocks, each with one block of factors.
func (f *field) butterflies(name string, op func(x, y, w number) (number, number)) {
	f.begin(name, "(c *[12]uint64, x, w *uint64, groups, half int)")
	f.useConstants()
	x, w, half, gap, left := pointer("x"), pointer("w"), argument("half"), b.GP64(), b.GP64()
	b.IMUL3Q(operand.U32(f.limbs*registerSize), half, gap)
	y := x.Idx(gap, 1)
	repeat("group", argument("groups"), func() {
		b.MOVQ(half, left)
		repeat("block", left, func() {
			first, second := op(f.load(x), f.load(y), f.inMemory(w))
			f.store(x, first)
			f.store(y, second)
			f.next(x)
		})
		b.ADDQ(gap, x.Base)
		f.next(w)
	})
	end()
}

func (f *field) zeros() {
	f.begin("zeros", "(mask *byte, x *uint64, blocks int)")
	mask, x := pointer("mask"), pointer("x")
	repeat("block", argument("blocks"), func() {
		limbs, k := f.load(x), b.K()
		for _, limb := range limbs[1:] {
			b.VPORQ(limb, limbs[0], limbs[0])
		}
		b.VPTESTNMQ(limbs[0], limbs[0], k)
		b.KMOVB(k, mask)
		b.INCQ(mask.Base)
		f.next(x)
	})
	end()
}

func (f *field) choose() {
	f.begin("choose", "(z, x *uint64, mask *byte, blocks int)")
	z, x, mask := pointer("z"), pointer("x"), pointer("mask")
	repeat("block", argument("blocks"), func() {
		k, limbs := b.K(), f.load(z)
		b.KMOVB(mask, k)
		for i, limb := range f.inMemory(x) {
			b.VMOVDQU64(limb, k, limbs[i])
		}
		f.store(z, limbs)
		b.INCQ(mask.Base)
		f.next(z, x)
	})
	end()
}
