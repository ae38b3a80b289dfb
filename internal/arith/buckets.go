package arith

import (
	"math/bits"

	"github.com/holiman/uint256"
)

// fillBuckets sets bucket d - 1 to the sum of the points whose digit is d, less those whose digit is -d. spare is as long as points.
func (l *lists[E, V, PE, PV]) fillBuckets(buckets, spare, points V, digits []int32) {
	next := make([]uint32, len(buckets)/(2*l.degree)+1)
	for _, d := range digits {
		next[max(d, -d)]++
	}
	next[0] = 0
	for d := 1; d < len(next); d++ {
		next[d] += next[d-1]
	}
	for i, d := range digits {
		if d == 0 {
			continue
		}
		at := &next[max(d, -d)-1]
		copy(l.point(spare, int(*at)), l.point(points, i))
		if d < 0 {
			l.negatePoint(spare, int(*at))
		}
		*at++
	}
	l.sumSegments(buckets, spare, next[:len(next)-1])
}

// MSM is Pippenger's method with additions in batches, which on BN254 take a third less time than gnark-crypto's.
// It takes a window's buckets for a matrix, and leaves to gnark-crypto only the sums of its rows and columns.
func (l *lists[E, V, PE, PV]) MSM(points []byte, scalars []Scalar) []byte {
	const fewest = 1 << 11
	fr, n, size := l.fr, len(scalars), l.group.PointSize()
	mustMatch(l.count(points), n)
	if n < fewest {
		inForm := make([]Scalar, n)
		fr.ToMontgomeryVector(inForm, scalars)
		return l.group.MultiExp(points, inForm, 0)
	}
	var all, offset uint256.Int
	for i := range scalars {
		all.Or(&all, (*uint256.Int)(&scalars[i]))
	}
	// With half a window's range added to each digit but the last, they stand for signed ones.
	windows := all.BitLen()/min(bits.Len(uint(n-1))-3, 15) + 1
	width := all.BitLen()/windows + 1
	for window := range windows - 1 {
		bit := window*width + width - 1
		offset[bit/64] |= 1 << (bit % 64)
	}
	rows, columns := 1<<((width-1)/2), 1<<(width/2)
	lines := rows + columns
	sums, weights := make([]byte, windows*lines*size), make([]Scalar, windows*lines)
	Parallel(windows, 1, func(lo, hi int) {
		digits, spare, buckets := make([]int32, n), make(V, 2*l.degree*n), make(V, 2*l.degree*rows*columns)
		for window := lo; window < hi; window++ {
			var k uint256.Int
			for i := range scalars {
				k.Rsh(k.Add((*uint256.Int)(&scalars[i]), &offset), uint(window*width))
				digits[i] = int32(k[0])
				if window < windows-1 {
					digits[i] = digits[i]&(1<<width-1) - 1<<(width-1)
				}
			}
			l.fillBuckets(buckets, spare, View[E](points), digits)

			ends, unit := make([]uint32, lines), fr.Exp(fr.ToMontgomery(Scalar{2}), uint64(window*width))
			copy(spare, buckets)
			for i := range rows * columns {
				copy(l.point(spare, rows*columns+i), l.point(buckets, i%rows*columns+i/rows))
			}
			for line := range lines {
				end, weight := (line+1)*columns, line*columns
				if column := line - rows; column >= 0 {
					end, weight = rows*columns+(column+1)*rows, column+1
				}
				ends[line], weights[window*lines+line] = uint32(end), fr.Mul(unit, fr.ToMontgomery(Scalar{uint64(weight)}))
			}
			l.sumSegments(View[E](sums[window*lines*size:][:lines*size]), spare, ends)
		}
	})
	return l.group.MultiExp(sums, weights, 0)
}
