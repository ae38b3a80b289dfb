package capi

import (
	"context"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/stages"
)

// partition is a [stages.Synthesizer] that copies an assignment out of the
// caller's memory, once the graph has admitted it.
type partition struct {
	inputs, aux, a, b []curve.Scalar
	copied            chan struct{} // closed when none of them will be read again
}

func (p *partition) Rows() int { return len(p.a) }

func (p *partition) Synthesize(_ context.Context, _ *groth16.ProvingKey, dst stages.Values) error {
	for _, v := range []struct {
		move     func(dst, src []curve.Scalar) error
		dst, src []curve.Scalar
	}{
		{toPlain, dst.Witness, p.inputs}, {toPlain, dst.Witness[len(p.inputs):], p.aux},
		{verbatim, dst.A, p.a}, {verbatim, dst.B, p.b},
	} {
		const grain = 1 << 14
		if err := arith.TryParallel(len(v.src), grain, func(lo, hi int) error {
			return Guard(func() error { return v.move(v.dst[lo:hi], v.src[lo:hi]) })
		}); err != nil {
			return err
		}
	}
	if dst.Witness[0] != (curve.Scalar{1}) {
		return badArgument("the first input is not the constant 1 in Montgomery form")
	}
	close(p.copied)
	return nil
}

func verbatim(dst, src []curve.Scalar) error {
	copy(dst, src)
	return nil
}

// toPlain converts from Montgomery form. Nearly all of Filecoin's values are
// random bits, so those take no product, and no branch tells 0 from 1.
func toPlain(dst, src []curve.Scalar) error {
	fr := arith.BLS12381.Fr()
	one, modulus := fr.One(), fr.Modulus()
	for i := range src {
		v, d := &src[i], &dst[i]
		bit := (v[0] | -v[0]) >> 63 // the lowest limb of one is not zero
		if m := -bit; (v[0]^one[0]&m)|(v[1]^one[1]&m)|(v[2]^one[2]&m)|(v[3]^one[3]&m) == 0 {
			d[0], d[1], d[2], d[3] = bit, 0, 0, 0
		} else if v.Less(modulus) {
			*d = fr.FromMontgomery(*v)
		} else {
			return badArgument("a variable is outside the scalar field")
		}
	}
	return nil
}
