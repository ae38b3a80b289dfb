package main

import (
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
	// constants has -1/p modulo 2^52, 2^52 - 1, 2^(52*limbs) / R, and then the limbs of p.
	constants operand.Mem
	// Nothing is exclusive-ored with itself, which avo takes for a read.
	mask, blank reg.VecVirtual
}

func (f *field) useConstants() {
	f.constants, f.mask, f.blank = pointer("c"), b.ZMM(), b.ZMM()
	b.VPBROADCASTQ(f.constants.Offset(8), f.mask)
	b.VPXORQ(f.mask, f.mask, f.blank)
}

func (f *field) modulus(limb int) operand.Mem { return f.constants.Offset(8 * (3 + limb)) }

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

func (f *field) sub(x, y number) number {
	difference, lifted := registers(f.limbs), registers(f.limbs)
	for i := range difference {
		b.VPSUBQ(y[i], x[i], difference[i])
		b.VPADDQ_BCST(f.modulus(i), difference[i], lifted[i])
	}
	return f.firstNotNegative(difference, lifted)
}

// reduce takes a number below 2p, whose limbs may be too long.
func (f *field) reduce(x number) number {
	less := registers(f.limbs)
	for i := range less {
		b.VPSUBQ_BCST(f.modulus(i), x[i], less[i])
	}
	return f.firstNotNegative(less, x)
}

// firstNotNegative overwrites both, whose limbs have signs, and carries.
func (f *field) firstNotNegative(x, y number) number {
	for i := range f.limbs - 1 {
		for _, z := range []number{x, y} {
			carry := b.ZMM()
			b.VPSRAQ(operand.U8(limbBits), z[i], carry)
			b.VPADDQ(carry, z[i+1], z[i+1])
		}
	}
	negative := b.K()
	b.VPMOVQ2M(x[f.limbs-1], negative)
	for i := range x {
		b.VPANDQ(f.mask, x[i], x[i])
		b.VPANDQ(f.mask, y[i], negative, x[i])
	}
	return x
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
			short := b.ZMM()
			b.VPSRLQ(operand.U8(limbBits-last), f.mask, short)
			b.VPANDQ(short, m, m)
		}
		for j := range n {
			b.VPMADD52LUQ_BCST(f.modulus(j), m, t[i+j])
			b.VPMADD52HUQ_BCST(f.modulus(j), m, t[i+j+1])
		}
		if i < n-1 {
			b.VPSRLQ(operand.U8(limbBits), t[i], t[i])
			b.VPADDQ(t[i], t[i+1], t[i+1])
		}
	}
	z := registers(n)
	for i := range z {
		b.VPSRLQ(operand.U8(last), t[n-1+i], z[i])
		b.VPMADD52LUQ_BCST(f.constants.Offset(16), t[n+i], z[i])
	}
	return f.reduce(z)
}
