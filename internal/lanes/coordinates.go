package lanes

// These are the operations on a batch's coordinates that differ over the extension.

// zeros marks a coordinate's zeros, in one of four masks.
func (b *Batch) zeros(mask int, v Vec) Mask {
	m, second := b.masks[mask*b.most:][:b.blocks], b.masks[4*b.most:][:b.blocks]
	re, im := b.Cut(v, b.blocks)
	b.Zeros(m, re)
	if b.Degree == 2 && m.Any() {
		b.Zeros(second, im)
		for i := range m {
			m[i] &= second[i]
		}
	}
	return m
}

func (b *Batch) choose(z, x Vec, m Mask) {
	for n := len(z) / b.Degree; len(z) > 0; z, x = z[n:], x[n:] {
		b.Choose(z[:n], x[:n], m[:b.blocks])
	}
}

// mul sets z, which must be neither x nor y, to x y.
func (b *Batch) mul(z, x, y Vec) {
	if b.Degree == 1 {
		b.Mul(z, x, y)
		return
	}
	n := len(z) / 2
	re, im := z[:n], z[n:]
	b.Sub(re, b.blank[:n], y[n:])
	b.Dot(re, x[:n], y[:n], x[n:], re)
	b.Dot(im, x[:n], y[n:], x[n:], y[:n])
}

// square sets z, which must not be x, to x².
func (b *Batch) square(z, x Vec) {
	if b.Degree == 1 {
		b.Square(z, x)
		return
	}
	n := len(z) / 2
	re, im := z[:n], z[n:]
	b.Add(re, x[:n], x[n:])
	b.Sub(im, x[:n], x[n:])
	b.Mul(re, re, im)
	b.Mul(im, x[:n], x[n:])
	b.Add(im, im, im)
}

// divide sets z, which must be neither x nor y, to x / y, where y has no zero.
func (b *Batch) divide(z, x, y Vec) {
	if b.Degree == 1 {
		b.Invert(z, y, b.spare)
		b.Mul(z, z, x)
		return
	}
	// x / (c + du) = x (c - du) / (c² + d²)
	n := len(z) / 2
	re, im, c, d, norm, inverse := z[:n], z[n:], y[:n], y[n:], b.norms[:n], b.norms[n:]
	b.Dot(norm, c, c, d, d)
	b.Invert(inverse, norm, b.spare)
	b.Dot(re, x[:n], c, x[n:], d)
	b.Mul(re, re, inverse)
	b.Sub(im, b.blank[:n], d)
	b.Dot(im, x[n:], c, x[:n], im)
	b.Mul(im, im, inverse)
}
