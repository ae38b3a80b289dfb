package solve

import (
	"github.com/consensys/gnark"
	"github.com/holiman/uint256"

	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

// A fastHint computes one of gnark's hints on plain field elements. It reports false for
// arguments that gnark's gadgets do not give, or that are wrong, and gnark's code then runs. It may
// leave its outputs to [worker.Settle], if it is inverseHint.
type fastHint func(w *worker, in, out []scalar) bool

const inverseHint = gnarkview.Module + "constraint/solver.InvZeroHint"

// These two take milliseconds, even in their fast forms.
const (
	splitScalarHint = gnarkview.Module + "std/algebra/emulated/sw_emulated.rationalReconstructExt"
	pairingHint     = gnarkview.Module + "std/algebra/emulated/sw_bn254.pairingCheckHint"
)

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
		inverseHint:             inverseOrZero,

		std + "math/bitslice.partitionHint": partition,
		std + "math/uints.toBytes":          toBytes,
		std + "math/uints.andHint":          bitwise(func(x, y uint64) uint64 { return x & y }),
		std + "math/uints.orHint":           bitwise(func(x, y uint64) uint64 { return x | y }),
		std + "math/uints.xorHint":          bitwise(func(x, y uint64) uint64 { return x ^ y }),
		std + "math/emulated.mulHint":       multiplyLimbs,
		std + "math/emulated.polyMvHint":    polynomial,
		pairingHint:                         checkPairings,
	}
	if gnark.Version.Minor == 16 {
		hints[splitScalarHint] = splitScalar
	}
	return hints
}()

func inverseOrZero(w *worker, in, out []scalar) bool {
	if len(in) != 1 || len(out) != 1 {
		return false
	}
	w.invert(&out[0], &in[0])
	return true
}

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
