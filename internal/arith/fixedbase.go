package arith

import "github.com/provegraph/provegraph/internal/lanes"

// A table of every digit's multiple of the generator, for each window of a
// scalar, turns a multiplication into 24 additions. gnark-crypto's batch
// multiplication also doubles 255 times for each scalar.
const (
	windowBits = 11
	windowSize = 1 << windowBits
	windows    = (8*ScalarSize + windowBits - 1) / windowBits
)

// buildMultiples returns digit * 2^(windowBits*window) times the generator at
// index window*windowSize + digit.
func (g *group[F, A, J, E, PF, PA, PJ]) buildMultiples() []A {
	table := make([]A, windows*windowSize)
	Parallel(windows, 1, func(lo, hi int) {
		row := make([]J, windowSize)
		for window := lo; window < hi; window++ {
			var power Scalar
			power[window*windowBits/64] = 1 << (window * windowBits % 64)
			base := PA(new(A)).ScalarMultiplication(&g.generator, power.Big())
			for digit := 1; digit < windowSize; digit++ {
				row[digit] = row[digit-1]
				PJ(&row[digit]).AddMixed(base)
			}
			g.normalize(table[window*windowSize:], row)
		}
	})
	return table
}

func (g *group[F, A, J, E, PF, PA, PJ]) MulGenerator(dst []byte, logs []Scalar) {
	mustMatch(len(dst), len(logs)*g.PointSize())
	out := View[A](dst)
	const tooFewForTable = 16
	if len(logs) < tooFewForTable {
		for i, k := range logs {
			PA(&out[i]).ScalarMultiplication(&g.generator, k.Big())
		}
		return
	}
	table := View[uint64](g.multiples())
	eachBatch(g.lanes, len(logs), func(b *lanes.Batch, at []uint32, lo int) {
		for window := range windows {
			for i := range at {
				at[i] = uint32(window*windowSize + digit(&logs[lo+i], window))
			}
			if window == 0 {
				b.Load(b.P, table, at)
				continue
			}
			b.Load(b.Q, table, at)
			b.AddTo(b.P, b.Q)
		}
		b.Store(View[uint64](out), list(at, func(i int) int { return lo + i }), b.P)
	})
}

func digit(s *Scalar, window int) int {
	limb, shift := window*windowBits/64, window*windowBits%64
	d := s[limb] >> shift
	if limb+1 < len(s) {
		d |= s[limb+1] << (64 - shift)
	}
	return int(d % windowSize)
}

// normalize writes points to the front of dst, sharing the inversions.
func (g *group[F, A, J, E, PF, PA, PJ]) normalize(dst []A, points []J) {
	in, out := View[struct{ x, y, z F }](points), View[struct{ x, y F }](dst)
	inverses := make([]F, len(in))
	for i := range in {
		inverses[i] = in[i].z
	}
	invertAll[F, PF](inverses)
	power := PF(new(F))
	for i := range in { // infinity has z = 0, and so becomes zeros
		PF(&out[i].x).Mul(&in[i].x, power.Square(&inverses[i]))
		PF(&out[i].y).Mul(&in[i].y, power.Mul(power, &inverses[i]))
	}
}
