package solve

import (
	"math/bits"
	"slices"

	"github.com/consensys/gnark"
	"github.com/holiman/uint256"

	"github.com/provegraph/provegraph/gnark/internal/gnarkview"
)

// A fastHint computes one of gnark's hints on plain field elements. It reports false for
// arguments that gnark's gadgets do not give, or that are wrong, and gnark's code then runs.
type fastHint func(w *worker, in, out []scalar) bool

const splitScalarHint = gnarkview.Module + "std/algebra/emulated/sw_emulated.rationalReconstructExt"

// fastHints are known to equal the originals only in the versions of gnark that the tests link.
var fastHints = func() map[string]fastHint {
	polynomial := map[string]fastHint{"0.14.0": unsignedPolynomial, "0.16.3": signedPolynomial}[gnark.Version.String()]
	if polynomial == nil {
		return nil
	}
	const std = gnarkview.Module + "std/"
	hints := map[string]fastHint{
		gnarkview.CountHint:     count,
		gnarkview.DecomposeHint: decompose,
		gnarkview.BitsHint:      func(_ *worker, in, out []scalar) bool { return len(in) > 0 && cut(out, &in[0], 1) },

		std + "math/bitslice.partitionHint": partition,
		std + "math/uints.toBytes":          toBytes,
		std + "math/uints.andHint":          bitwise(func(x, y uint64) uint64 { return x & y }),
		std + "math/uints.orHint":           bitwise(func(x, y uint64) uint64 { return x | y }),
		std + "math/uints.xorHint":          bitwise(func(x, y uint64) uint64 { return x ^ y }),
		std + "math/emulated.mulHint":       multiplyLimbs,
		std + "math/emulated.polyMvHint":    polynomial,
	}
	if gnark.Version.Minor == 16 {
		hints[splitScalarHint] = splitScalar
	}
	return hints
}()

// number returns a value that is from least to most.
func number(x *scalar, least, most int) (int, bool) {
	return int(x[0]), isSmall(x) && x[0] >= uint64(least) && x[0] <= uint64(most)
}

// cut fills out with x's limbs of up to 64 bits, lowest first. It always reports true.
func cut(out []scalar, x *scalar, width int) bool {
	for i := range out {
		word, shift := i*width/64, uint(i*width%64)
		var limb uint64
		if word < len(x) {
			limb = x[word] >> shift
		}
		if word+1 < len(x) {
			limb |= x[word+1] << (64 - shift)
		}
		out[i] = scalar{limb & (1<<uint(width) - 1)}
	}
	return true
}

// decompose takes a number's bits, those of a limb, and the number.
func decompose(_ *worker, in, out []scalar) bool {
	if len(in) != 3 {
		return false
	}
	size, okSize := number(&in[0], 0, 1<<16)
	width, okWidth := number(&in[1], 1, 64)
	return okSize && okWidth && len(out) == (size+width-1)/width && cut(out, &in[2], width)
}

func toBytes(_ *worker, in, out []scalar) bool {
	return len(in) == 2 && in[0] == scalar{uint64(len(out))} && isSmall(&in[1]) && cut(out, &in[1], 8)
}

// partition gives the bits of a number above a place, and those below it.
func partition(_ *worker, in, out []scalar) bool {
	if len(in) != 2 || len(out) != 2 {
		return false
	}
	place, ok := number(&in[0], 0, 255)
	x, high, low := (*uint256.Int)(&in[1]), (*uint256.Int)(&out[0]), (*uint256.Int)(&out[1])
	if ok {
		low.Xor(x, low.Lsh(high.Rsh(x, uint(place)), uint(place)))
	}
	return ok
}

func bitwise(f func(x, y uint64) uint64) fastHint {
	return func(_ *worker, in, out []scalar) bool {
		if len(in) != 2 || len(out) != 1 || !isSmall(&in[0]) || !isSmall(&in[1]) {
			return false
		}
		out[0] = scalar{f(in[0][0], in[1][0])}
		return true
	}
}

// count takes the length of a table, the width of its rows, those rows, and the rows that are
// looked up. It gives how often each row of the table is.
func count(w *worker, in, out []scalar) bool {
	if len(in) < 3 || in[0] != (scalar{uint64(len(out))}) {
		return false
	}
	width, ok := number(&in[1], 1, len(in))
	rows := in[2:]
	if !ok || len(rows)%width != 0 || len(rows)/width <= len(out) {
		return false
	}
	// Each slot has a row's number, from 1, or 0. find returns the row's slot, or else an empty one.
	shift := 63 - bits.Len(uint(len(out)))
	slots := make([]int32, 1<<(64-shift))
	find := func(row int) *int32 {
		own, hash := rows[row*width:][:width], uint64(0)
		for i := range own {
			hash = (bits.RotateLeft64(hash, 23) ^ own[i][0] ^ own[i][1] ^ own[i][2] ^ own[i][3]) * 0x9e3779b97f4a7c15
		}
		at := int(hash >> shift)
		for slots[at] != 0 && !slices.Equal(rows[int(slots[at]-1)*width:][:width], own) {
			at = (at + 1) % len(slots)
		}
		return &slots[at]
	}
	for row := range out {
		slot := find(row)
		if *slot != 0 {
			return false
		}
		*slot = int32(row + 1)
	}
	found := make([]int32, len(rows)/width-len(out))
	defer clear(found)
	if w.spread(len(found), 2*len(found), func(_ *worker, lo, hi int) error {
		for i := lo; i < hi; i++ {
			found[i] = *find(len(out) + i)
		}
		return nil
	}) != nil || slices.Contains(found, 0) {
		return false
	}
	clear(out)
	for _, row := range found {
		out[row-1][0]++
	}
	return true
}
