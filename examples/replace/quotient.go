package main

import (
	"context"
	"errors"
	"math/big"
	"math/bits"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// quotient leaves its result on the host, and h-msm uploads it if that runs on a card.
func quotient(ctx context.Context, item stage.Item, p stages.Partition, in stages.Uploaded) (out stages.Quotient, err error) {
	slot, err := gpu.SlotOf(item)
	if err != nil {
		return out, err
	}
	sides := gpu.Vectors(in)
	if sides.A.Len == 0 {
		if sides, err = slot.Evaluate(ctx, in.Witness); err != nil {
			return out, err
		}
	}
	a, errA := slot.Read(ctx, item, sides.A)
	b, errB := slot.Read(ctx, item, sides.B)
	if err := errors.Join(errA, errB); err != nil {
		return out, err
	}

	key := p.Key.Groth16()
	f := field{key.Curve.Modulus()}
	var h []curve.Scalar
	for _, value := range f.quotient(key, f.fromMontgomery(a), f.fromMontgomery(b))[:key.H.Len()] {
		h = append(h, key.Curve.ScalarFromBig(value))
	}
	return stages.Quotient{H: device.VectorOf(h)}, nil
}

// field is arithmetic modulo r.
type field struct{ r *big.Int }

func (f field) mul(x, y *big.Int) *big.Int  { return new(big.Int).Mod(new(big.Int).Mul(x, y), f.r) }
func (f field) inverse(x *big.Int) *big.Int { return new(big.Int).ModInverse(x, f.r) }

func (f field) fromMontgomery(v []curve.Scalar) (plain []*big.Int) {
	overR := f.inverse(new(big.Int).Lsh(big.NewInt(1), 256))
	for _, x := range v {
		plain = append(plain, f.mul(x.Big(), overR))
	}
	return plain
}

// scale returns v[i] * first * ratio^i.
func (f field) scale(v []*big.Int, first, ratio *big.Int) (scaled []*big.Int) {
	for _, x := range v {
		scaled, first = append(scaled, f.mul(x, first)), f.mul(first, ratio)
	}
	return scaled
}

// transform evaluates a polynomial at the powers of root.
func (f field) transform(p []*big.Int, root *big.Int) []*big.Int {
	if len(p) == 1 {
		return p
	}
	var halves [2][]*big.Int
	for i, c := range p {
		halves[i%2] = append(halves[i%2], c)
	}
	square := f.mul(root, root)
	even, odd := f.transform(halves[0], square), f.scale(f.transform(halves[1], square), big.NewInt(1), root)
	values := make([]*big.Int, len(p))
	for i := range even {
		values[i], values[i+len(even)] = new(big.Int).Add(even[i], odd[i]), new(big.Int).Sub(even[i], odd[i])
	}
	return values
}

// quotient returns h = (A B - C) / (Xⁿ - 1) in the key's form.
func (f field) quotient(key *groth16.ProvingKey, a, b []*big.Int) []*big.Int {
	n, root, shift := big.NewInt(int64(len(a))), key.Domain.Root.Big(), key.Domain.Shift.Big()
	onCoset := func(values []*big.Int) []*big.Int {
		return f.transform(f.scale(f.transform(values, f.inverse(root)), f.inverse(n), shift), root)
	}
	c := make([]*big.Int, len(a))
	for i := range c {
		c[i] = f.mul(a[i], b[i])
	}
	a, b, c = onCoset(a), onCoset(b), onCoset(c)
	for i := range c {
		c[i] = new(big.Int).Sub(f.mul(a[i], b[i]), c[i])
	}
	if key.Form == groth16.CosetValues {
		return c
	}

	vanishing := new(big.Int).Sub(new(big.Int).Exp(shift, n, f.r), big.NewInt(1))
	h := f.scale(f.transform(c, f.inverse(root)), f.inverse(f.mul(n, vanishing)), f.inverse(shift))
	if key.Form == groth16.Coefficients {
		return h
	}
	for i := range h {
		c[i] = h[bits.Reverse64(uint64(i))>>(64-key.Domain.LogSize)]
	}
	return c
}
