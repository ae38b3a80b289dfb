package lanes

import "slices"

// A Curve is y² = x³ + b, over a field or its extension by u² = -1. It has no point of order 2.
// In memory a point is x and then y, each with its real part first, and infinity is all zeros.
type Curve struct {
	*Field
	Degree int
}

// PointWords returns the length of a point in memory.
func (c Curve) PointWords() int { return 2 * c.Degree * c.Words }

// NegatePoint negates a point in memory.
func (c Curve) NegatePoint(point []uint64) {
	for part := c.Degree; part < 2*c.Degree; part++ {
		c.Negate(point[part*c.Words:][:c.Words])
	}
}

// IsInfinity reports whether a point in memory is.
func (c Curve) IsInfinity(point []uint64) bool {
	return !slices.ContainsFunc(point[c.Degree*c.Words:], func(word uint64) bool { return word != 0 })
}

// Points are affine points side by side. Over the extension, a coordinate has all its real parts and then all its imaginary ones.
type Points struct{ X, Y Vec }

// A Batch takes the same step on many points at once, so that they share one inversion. It serves one goroutine.
type Batch struct {
	Curve
	// P and Q are the caller's. They last until the next Start.
	P, Q Points

	blocks, most int
	memory       Vec
	masks        Mask
	ones, blank  Vec
	powers       Vec // made when a root needs them
	padded       []uint32

	rise, run, slope, norms, spare Vec
	aside                          Points // the sums that have no chord
}

// NewBatch returns one for up to most points.
func (c Curve) NewBatch(most int) *Batch {
	const coordinates, masks = 10, 5
	n := Blocks(most)
	b := &Batch{Curve: c, most: n, memory: c.Make((coordinates*c.Degree + 2) * n), masks: make(Mask, masks*n)}
	b.ones, b.blank = c.Make(n), c.Make(c.Degree*n)
	c.Fill(b.ones, c.one)
	return b
}

// Start makes the batch one of count points, which must not be 0.
func (b *Batch) Start(count int) {
	b.blocks = Blocks(count)
	free := b.memory
	for _, v := range [...]*Vec{&b.P.X, &b.P.Y, &b.Q.X, &b.Q.Y, &b.rise, &b.run, &b.slope, &b.norms, &b.aside.X, &b.aside.Y} {
		*v, free = b.Cut(free, b.Degree*b.blocks)
	}
	b.spare = free
}

// Wipe clears all that the batch has seen.
func (b *Batch) Wipe() {
	clear(b.memory)
	clear(b.masks)
	clear(b.padded[:cap(b.padded)])
}

// Load sets point i to the one with index at[i] in memory. The last block is filled up with copies of the last point.
func (b *Batch) Load(p Points, memory []uint64, at []uint32) {
	at = b.pad(at)
	b.eachPart(p, func(v Vec, offset int) { b.Field.Load(v, memory[offset:], b.PointWords(), at) })
}

// Store is the reverse of Load. It leaves out the copies.
func (b *Batch) Store(memory []uint64, at []uint32, p Points) {
	at = b.pad(at)
	b.eachPart(p, func(v Vec, offset int) { b.Field.Store(memory[offset:], b.PointWords(), at, v) })
}

func (b *Batch) pad(at []uint32) []uint32 {
	if len(at)%Width == 0 {
		return at
	}
	b.padded = append(b.padded[:0], at...)
	for len(b.padded)%Width != 0 {
		b.padded = append(b.padded, at[len(at)-1])
	}
	return b.padded
}

// eachPart visits the elements of the base field, with their place in a point in memory.
func (b *Batch) eachPart(p Points, visit func(v Vec, offset int)) {
	for i, rest := range [...]Vec{p.X, p.Y} {
		for part := range b.Degree {
			var v Vec
			v, rest = b.Cut(rest, b.blocks)
			visit(v, (i*b.Degree+part)*b.Words)
		}
	}
}

// Negate negates the marked points.
func (b *Batch) Negate(p Points, m Mask) {
	b.Sub(b.rise, b.blank[:len(p.Y)], p.Y)
	b.choose(p.Y, b.rise, m)
}

// NegateAll negates every point.
func (b *Batch) NegateAll(p Points) { b.Sub(p.Y, b.blank[:len(p.Y)], p.Y) }

// Double doubles p. Only infinity has y = 0, and a slope of zero leaves it as it is.
func (b *Batch) Double(p Points) {
	b.tangent(b.rise, b.run, p)
	b.avoid(b.zeros(0, b.run))
	b.follow(p, p.X)
}

// AddTo adds q to p, for any points of the curve.
func (b *Batch) AddTo(p, q Points) {
	b.Sub(b.rise, q.Y, p.Y)
	b.Sub(b.run, q.X, p.X)
	noP, noQ, vertical := b.zeros(0, p.Y), b.zeros(1, q.Y), b.zeros(2, b.run)
	if !noP.Any() && !noQ.Any() && !vertical.Any() {
		b.follow(p, q.X)
		return
	}
	equal, chordless := b.zeros(3, b.rise), noQ
	for i := range equal {
		vertical[i] &^= noP[i] | noQ[i]
		equal[i] &= vertical[i]
		vertical[i] &^= equal[i]
		chordless[i] |= noP[i] | vertical[i]
	}
	if equal.Any() {
		b.tangent(b.aside.X, b.aside.Y, p)
		b.choose(b.rise, b.aside.X, equal)
		b.choose(b.run, b.aside.Y, equal)
	}
	b.Copy(b.aside, p)
	b.choosePoints(b.aside, q, noP)
	b.choosePoints(b.aside, Points{b.blank, b.blank}, vertical)
	b.avoid(chordless)
	b.follow(p, q.X)
	b.choosePoints(p, b.aside, chordless)
}

// Copy sets p to q.
func (b *Batch) Copy(p, q Points) {
	copy(p.X, q.X)
	copy(p.Y, q.Y)
}

func (b *Batch) choosePoints(p, q Points, m Mask) {
	b.choose(p.X, q.X, m)
	b.choose(p.Y, q.Y, m)
}

// avoid keeps the marked runs from being zero, which would spoil the inversion for all.
func (b *Batch) avoid(m Mask) {
	re, _ := b.Cut(b.run, b.blocks)
	b.Choose(re, b.ones[:len(re)], m)
}

// tangent gives the slope at p as a fraction.
func (b *Batch) tangent(rise, run Vec, p Points) {
	b.square(run, p.X)
	b.Add(rise, run, run)
	b.Add(rise, rise, run)
	b.Add(run, p.Y, p.Y)
}

// follow replaces p by its sum with the point over x on the line through it of slope rise / run.
func (b *Batch) follow(p Points, x Vec) {
	slope := b.slope
	b.divide(slope, b.rise, b.run)
	b.square(b.rise, slope)
	b.Sub(b.rise, b.rise, x)
	b.Sub(b.rise, b.rise, p.X)
	b.Sub(b.run, p.X, b.rise)
	copy(p.X, b.rise)
	b.mul(b.rise, slope, b.run)
	b.Sub(p.Y, b.rise, p.Y)
}
