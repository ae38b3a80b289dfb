package main

import (
	"fmt"

	b "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const limbBits, registerSize = 52, 64

// A number is eight of them, as limbs from the lowest. Each limb is a register, or else memory.
type number []operand.Op

// A field emits arithmetic modulo p. Arguments and results are below p, and products are Montgomery's
// with R = 2^(64*words), so every value is the one that gnark-crypto would have.
type field struct {
	words, limbs int
	labels       int
	// constants has -1/p modulo 2^52, 2^52 - 1, 2^(52*limbs) / R, the mask of R's bits in the top limb, and then the limbs of p.
	constants operand.Mem
	// Nothing is exclusive-ored with itself, which avo takes for a read.
	mask, blank reg.VecVirtual
}

func (f *field) useConstants() {
	f.constants, f.mask, f.blank = pointer("c"), b.ZMM(), b.ZMM()
	b.VPBROADCASTQ(f.constants.Offset(8), f.mask)
	b.VPXORQ(f.mask, f.mask, f.blank)
}

func (f *field) modulus(limb int) operand.Mem { return f.constants.Offset(8 * (4 + limb)) }

func registers(n int) number {
	x := make(number, n)
	for i := range x {
		x[i] = b.ZMM()
	}
	return x
}

func (f *field) zero() reg.VecVirtual {
	z := b.ZMM()
	b.VMOVDQA64(f.blank, z)
	return z
}

func (f *field) inMemory(at operand.Mem) number {
	x := make(number, f.limbs)
	for i := range x {
		x[i] = at.Offset(i * registerSize)
	}
	return x
}

func (f *field) load(at operand.Mem) number {
	x := registers(f.limbs)
	for i, limb := range f.inMemory(at) {
		b.VMOVDQU64(limb, x[i])
	}
	return x
}

func (f *field) store(at operand.Mem, x number) {
	for i, limb := range f.inMemory(at) {
		b.VMOVDQU64(x[i], limb)
	}
}

func (f *field) add(x, y number) number {
	sum := registers(f.limbs)
	for i := range sum {
		b.VPADDQ(y[i], x[i], sum[i])
	}
	return f.reduce(sum)
}

// The top limb nearly always tells whether a number is in range, even before the carries. So these two
// go by that, carry once, and look again.

func (f *field) sub(x, y number) number {
	z := registers(f.limbs)
	for i := range z {
		b.VPSUBQ(y[i], x[i], z[i])
	}
	lift := func(k reg.Register) {
		for i, limb := range z {
			b.VPADDQ_BCST(f.modulus(i), limb, k, limb)
		}
		f.carry(z)
	}
	lift(f.negative(z))
	f.rarely(f.negative(z), lift)
	return z
}

// reduce takes a number below 2p, whose limbs may be too long, and overwrites it.
func (f *field) reduce(z number) number {
	const notBelow, above = 5, 6
	compare := func(how operand.U8) reg.Register {
		k := b.K()
		b.VPCMPQ_BCST(how, f.modulus(f.limbs-1), z[f.limbs-1], k)
		return k
	}
	lower := func(k reg.Register) {
		for i, limb := range z {
			b.VPSUBQ_BCST(f.modulus(i), limb, k, limb)
		}
		f.carry(z)
	}
	lower(compare(above))
	f.rarely(compare(notBelow), func(k reg.Register) {
		lower(k)
		under := f.negative(z)
		for i, limb := range z {
			b.VPADDQ_BCST(f.modulus(i), limb, under, limb)
		}
		f.carry(z)
	})
	return z
}

func (f *field) negative(z number) reg.Register {
	const below = 1
	k := b.K()
	b.VPCMPQ(operand.U8(below), f.blank, z[f.limbs-1], k)
	return k
}

// rarely emits code that runs only if a mask has a lane.
func (f *field) rarely(k reg.Register, body func(k reg.Register)) {
	f.labels++
	label := fmt.Sprint("usual", f.labels)
	b.KORTESTB(k, k)
	b.JZ(operand.LabelRef(label))
	body(k)
	b.Label(label)
}

// carry brings every limb but the top one, which keeps the sign, into its 52 bits.
func (f *field) carry(z number) {
	for i := range f.limbs - 1 {
		over := b.ZMM()
		b.VPSRAQ(operand.U8(limbBits), z[i], over)
		b.VPADDQ(over, z[i+1], z[i+1])
		b.VPANDQ(f.mask, z[i], z[i])
	}
}

// mul takes y in memory.
func (f *field) mul(x, y number) number { return f.divide(f.addProduct(f.product(), x, y)) }

// product returns a zero of twice the length.
func (f *field) product() number {
	t := make(number, 2*f.limbs)
	for i := range t {
		t[i] = f.zero()
	}
	return t
}

// addProduct adds x y to t, with no carries. It takes y in memory.
func (f *field) addProduct(t, x, y number) number {
	for i := range y {
		factor := b.ZMM()
		b.VMOVDQU64(y[i], factor)
		for j := range x {
			b.VPMADD52LUQ(factor, x[j], t[i+j])
			b.VPMADD52HUQ(factor, x[j], t[i+j+1])
		}
	}
	return t
}

// addSquare adds x² to a t that is zero. Each product of two different limbs is taken once, and doubled.
func (f *field) addSquare(t, x number) number {
	multiply := func(i, j int) {
		b.VPMADD52LUQ(x[i], x[j], t[i+j])
		b.VPMADD52HUQ(x[i], x[j], t[i+j+1])
	}
	for i := range x {
		for j := range i {
			multiply(i, j)
		}
	}
	for _, limb := range t[1 : len(t)-1] {
		b.VPADDQ(limb, limb, limb)
	}
	for i := range x {
		multiply(i, i)
	}
	return t
}

// divide is Montgomery's reduction. t may be the sum of two products, since 2p is below R.
func (f *field) divide(t number) number {
	n := f.limbs
	// Each round adds the multiple of p that clears a limb. R ends within the last one.
	last := 64*f.words - limbBits*(n-1)
	for i := range n {
		m := f.zero()
		b.VPMADD52LUQ_BCST(f.constants, t[i], m)
		if i == n-1 {
			b.VPANDQ_BCST(f.constants.Offset(24), m, m)
			b.VPMADD52LUQ_BCST(f.modulus(0), m, t[i])
		} else { // that would round the limb up to a multiple of 2^52
			b.VPADDQ(f.mask, t[i], t[i])
			b.VPSRLQ(operand.U8(limbBits), t[i], t[i])
			b.VPADDQ(t[i], t[i+1], t[i+1])
		}
		for j := range n {
			b.VPMADD52HUQ_BCST(f.modulus(j), m, t[i+j+1])
			if j+1 < n {
				b.VPMADD52LUQ_BCST(f.modulus(j+1), m, t[i+j+1])
			}
		}
	}
	// What is left is shifted down by R's bits in that limb, and the limbs above it up by the others.
	z, up := registers(n), limbBits-last
	if up <= 4 { // there is room for that in a word
		for i := range z {
			b.VPSLLQ(operand.U8(up), t[n+i], z[i])
		}
		b.VPSRLQ(operand.U8(last), t[n-1], t[n-1])
		b.VPADDQ(t[n-1], z[0], z[0])
		return f.reduce(z)
	}
	for i := range z {
		b.VPSRLQ(operand.U8(last), t[n-1+i], z[i])
		b.VPMADD52LUQ_BCST(f.constants.Offset(16), t[n+i], z[i])
	}
	return f.reduce(z)
}
