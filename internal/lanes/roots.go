package lanes

import "math/big"

// Sqrt sets z, which must not be x, to square roots of a coordinate. Where there is none it gives some other value.
// The modulus must be 3 modulo 4.
func (b *Batch) Sqrt(z, x Vec) {
	if b.Degree == 1 {
		b.overRoot(z, x)
		b.Mul(z, z, x)
		return
	}
	// The root of c + du is √δ + (d / 2√δ) u, where δ = (c + √(c² + d²)) / 2.
	n := len(x) / 2
	re, im, c, d := z[:n], z[n:], x[:n], x[n:]
	delta, t, half, other := b.rise[:n], b.rise[n:], b.run[:n], b.run[n:]
	b.Add(t, b.ones[:n], b.ones[:n])
	b.Invert(half, t, b.spare)
	b.Dot(delta, c, c, d, d)
	b.overRoot(t, delta)
	b.Mul(delta, delta, t)
	b.Dot(delta, delta, half, c, half)
	m := b.masks[:b.blocks]
	b.Zeros(m, delta) // which takes d = 0, and then the other root of c² will do
	b.Choose(delta, c, m)

	b.overRoot(t, delta)
	b.Mul(re, delta, t)
	b.Mul(im, d, t)
	b.Mul(im, im, half)
	// If δ has no root, re is that of -δ, and u times this is the answer.
	b.Square(t, re)
	b.Add(t, t, delta)
	b.Zeros(m, t)
	b.Sub(other, b.blank[:n], im)
	b.Choose(im, re, m)
	b.Choose(re, other, m)
}

// overRoot sets z to x^((p-3)/4), which is 1/√x if x is a square. It takes four bits of the exponent at a time.
func (b *Batch) overRoot(z, x Vec) {
	const window = 4
	exponent := new(big.Int).Rsh(b.prime, 2)
	if len(b.powers) < len(x)<<window {
		b.powers = b.Make(b.most << window)
	}
	power := func(k uint) Vec { return b.powers[int(k)*len(x):][:len(x)] }
	copy(power(0), b.ones)
	for k := uint(1); k < 1<<window; k++ {
		b.Mul(power(k), power(k-1), x)
	}
	copy(z, b.ones)
	for bit, digit := exponent.BitLen()-1, uint(0); bit >= 0; bit-- {
		b.Square(z, z)
		digit = 2*digit + exponent.Bit(bit)
		if bit%window == 0 {
			b.Mul(z, z, power(digit))
			digit = 0
		}
	}
}
