package lanes

// Doubling is the step of a Miller loop that adds no other point.
const Doubling = -1

// LineProducts runs the Miller loops of many pairs at once. c is the twist, and its point (x, y) stands for (x w², y w³),
// where w⁶ = xi. Each loop starts from its pair's point in addends[0]. A step doubles that, or adds the pair's point in
// the list that it names. No point may be infinity, and neither may a sum.
//
// For each step it returns the product over the pairs of that step's line at their point of g1, up to a factor in the
// base field. That is six coefficients in the extension, from w⁰ to w⁵.
func (c Curve) LineProducts(g1 []uint64, addends [][]uint64, steps []int, xi []uint64) []uint64 {
	pairs := len(g1) / (2 * c.Words)
	b := c.NewBatch(max(pairs, len(steps)))
	lines := b.lines(g1, addends, steps)

	// Now each step has a lane, so nothing is squared. A line is 1 + X w + Y w³.
	b.Start(len(steps))
	var product, next [6]Vec
	for k := range product {
		product[k], next[k] = c.Make(2*b.blocks), c.Make(2*b.blocks)
	}
	copy(product[0], b.ones[:len(product[0])/2])
	wrap, at := c.Make(2*b.blocks), everyNth(len(steps), pairs)
	c.Fill(wrap[:len(wrap)/2], xi[:c.Words])
	c.Fill(wrap[len(wrap)/2:], xi[c.Words:])
	for pair := range pairs {
		b.Load(b.P, lines[pair*c.PointWords():], at)
		b.mul(b.Q.X, b.P.X, wrap)
		b.mul(b.Q.Y, b.P.Y, wrap)
		for k, line := range [6]Points{b.Q, {b.P.X, b.Q.Y}, {b.P.X, b.Q.Y}, b.P, b.P, b.P} {
			b.mul(next[k], line.X, product[(k+5)%6])
			b.mul(b.rise, line.Y, product[(k+3)%6])
			b.Add(next[k], next[k], b.rise)
			b.Add(next[k], next[k], product[k])
		}
		product, next = next, product
	}
	products := make([]uint64, len(steps)*3*c.PointWords())
	for k := range 3 {
		b.Store(products[k*c.PointWords():], everyNth(len(steps), 3), Points{product[2*k], product[2*k+1]})
	}
	return products
}

// lines returns the coefficients of w and w³ as a point, for each pair of the first step, and then for those of the next.
// The line of slope λ that leads to the sum (x, y) is, at the point (u, v) of G1 and divided by v,
//
//	1 - λ (u / v) w + (λ x + y) (1 / v) w³
func (b *Batch) lines(g1 []uint64, addends [][]uint64, steps []int) []uint64 {
	pairs := len(g1) / (2 * b.Words)
	b.Start(pairs)
	at, half := everyNth(pairs, 1), len(b.rise)/2
	u, v, factors := b.rise[:half], b.rise[half:], Points{b.Make(2 * b.blocks), b.Make(2 * b.blocks)}
	b.Field.Load(u, g1, 2*b.Words, b.pad(at))
	b.Field.Load(v, g1[b.Words:], 2*b.Words, b.pad(at))
	b.Invert(factors.Y[:half], v, b.spare)
	b.Sub(u, b.blank[:half], u)
	b.Mul(factors.X[:half], u, factors.Y[:half])
	copy(factors.X[half:], factors.X[:half])
	copy(factors.Y[half:], factors.Y[:half])

	lines := make([]uint64, len(steps)*pairs*b.PointWords())
	b.Load(b.P, addends[0], at)
	for i, step := range steps {
		if step == Doubling {
			b.Double(b.P)
		} else {
			b.Load(b.Q, addends[step], at)
			b.AddTo(b.P, b.Q)
		}
		b.Mul(b.Q.X, b.slope, factors.X)
		b.mul(b.Q.Y, b.slope, b.P.X)
		b.Add(b.Q.Y, b.Q.Y, b.P.Y)
		b.Mul(b.Q.Y, b.Q.Y, factors.Y)
		b.Store(lines[i*pairs*b.PointWords():], at, b.Q)
	}
	return lines
}

func everyNth(count, n int) []uint32 {
	at := make([]uint32, count)
	for i := range at {
		at[i] = uint32(i * n)
	}
	return at
}
