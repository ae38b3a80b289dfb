package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
)

// Ops is a queue of operations on vectors that the device holds. A card runs them
// back to back. After one is refused the others do nothing, and [Slot.Compute]
// returns the error.
//
// Values on a domain are in natural order, and coefficients in bit-reversed order,
// so that a round trip needs no permutation. An operation's output may be one of
// its inputs unless it says otherwise, but they must not overlap in any other way.
type Ops struct {
	slot *Slot
	do   operations
	err  error
	// stacked has the vector length of each stack, by address. It is nil outside [Slot.ComputeAll].
	stacked map[cuda.Ptr]int
	filling []*derived
}

// Compute runs the operations that queue asks for, and waits for them. On a card
// they appear in the trace as one span with that name.
func (s *Slot) Compute(ctx context.Context, name string, queue func(*Ops)) error {
	ops := &Ops{slot: s}
	return ops.run(ctx, name, 1, func() { queue(ops) })
}

func (o *Ops) run(ctx context.Context, name string, count int, queue func()) error {
	im, slot, err := o.slot.ready(ctx)
	if err != nil {
		return err
	}
	succeeded := false // stays so after a panic
	defer func() { o.publish(succeeded) }()
	err = im.compute(ctx, slot, name, count, func(do operations) {
		o.do = do
		queue()
	})
	succeeded = o.err == nil && err == nil
	return cmp.Or(o.err, err)
}

// refuse keeps the first error, and reports whether there has been one.
func (o *Ops) refuse(err error) bool {
	o.err = cmp.Or(o.err, err)
	return o.err != nil
}

// take reports whether the device holds each vector, and each has n elements.
func (o *Ops) take(n int, vectors ...*Vector) bool {
	for _, v := range vectors {
		held, err := o.slot.held(*v)
		*v = held
		if err == nil && v.Len != n {
			err = fmt.Errorf("a vector has %d elements, and the operation needs %d", v.Len, n)
		}
		if err == nil && o.stacked != nil && o.stacked[v.Device] != n {
			err = errors.New("an operation on a batch takes only whole stacks")
		}
		o.refuse(err)
	}
	return o.err == nil
}

// takeOptional is take for a vector that is absent if it is empty.
func (o *Ops) takeOptional(n int, v *Vector) bool {
	if v.Len == 0 {
		*v = Vector{}
		return o.err == nil
	}
	return o.take(n, v)
}

func (o *Ops) domain(d curve.Domain) (int, bool) {
	i := slices.Index(o.slot.spec().Domains, d)
	if i < 0 {
		o.refuse(fmt.Errorf("the spec does not list this domain of 2^%d points", d.LogSize))
	}
	return i, o.err == nil
}

// ProductOptions is a set of options for [Ops.Product].
type ProductOptions int

const (
	// WithoutConstant takes the first element of x as zero.
	WithoutConstant = ProductOptions(card.WithoutConstant)
	// Multiply multiplies dst elementwise by the product, in place of overwriting it.
	Multiply = ProductOptions(card.Multiply)
)

// Product sets dst to the named matrix times x, and zeroes dst past the matrix's
// last row. x is plain, and dst comes out in Montgomery form. dst must not be x.
func (o *Ops) Product(dst Vector, matrix string, x Vector, options ...ProductOptions) {
	spec := o.slot.spec()
	i, err := lookUp("matrix", spec.Matrices, matrix)
	if o.refuse(err) {
		return
	}
	m := spec.Matrices[i]
	columns := spec.vector(m.Vector).Len
	packed := x.Packed() && x.Len == columns && m.Tiled != nil && o.stacked == nil
	if !o.take(max(dst.Len, m.rows()), &dst) || !packed && !o.take(columns, &x) {
		return
	}
	if shareStart(dst, x) {
		o.refuse(errors.New("a sparse product cannot overwrite its input"))
		return
	}
	var all ProductOptions
	for _, option := range options {
		all |= option
	}
	o.do.product(dst, i, x, all)
}

// NTT turns the coefficients of a polynomial into its values on the domain, in place.
func (o *Ops) NTT(domain curve.Domain, v Vector) {
	if i, ok := o.domain(domain); ok && o.take(domain.Size(), &v) {
		o.do.ntt(i, v)
	}
}

// Scale says which coefficients [Ops.InverseNTT] gives. The zero value gives
// those of the polynomial p that has the values on the domain.
type Scale int

const (
	// ToCoset gives p(Shift * x), whose NTT is the values of p on the coset.
	ToCoset = Scale(card.ToCoset)
	// FromCoset takes values on the coset, and gives the polynomial that has them.
	FromCoset = Scale(card.FromCoset)
	// Unscaled gives n * p. On a card it saves two products for each element.
	Unscaled = Scale(card.Unscaled)
	// Derivative gives x * p'(x).
	Derivative = Scale(card.Derivative)
)

// Inverse holds the options of [Ops.InverseNTT].
type Inverse struct {
	Scale Scale
	// Times, unless it is empty, multiplies the values elementwise first. That saves
	// a pass over memory. It must be in Montgomery form.
	Times Vector
}

// InverseNTT sets dst to the coefficients of the polynomial that has the values src.
func (o *Ops) InverseNTT(domain curve.Domain, dst, src Vector, options Inverse) {
	if options.Scale < 0 || options.Scale > Derivative {
		o.refuse(fmt.Errorf("the scale %d is unknown", options.Scale))
	}
	if i, ok := o.domain(domain); ok && o.take(domain.Size(), &dst, &src) && o.takeOptional(domain.Size(), &options.Times) {
		o.do.inverseNTT(i, dst, src, options.Times, options.Scale)
	}
}

// Reverse swaps a vector between natural and bit-reversed order. Its length must be
// a power of two.
func (o *Ops) Reverse(v Vector) {
	if bits.OnesCount(uint(v.Len)) != 1 {
		o.refuse(fmt.Errorf("a vector of %d elements has no bit-reversed order", v.Len))
	}
	if o.take(v.Len, &v) {
		o.do.reverse(v)
	}
}

// Term is Factor * X * Y, elementwise. Factor is plain. Y is in Montgomery form,
// and counts as one if it is empty.
type Term struct {
	Factor curve.Scalar
	X, Y   Vector
}

// Conversion is a change of form that [Ops.Combine] makes at no cost.
type Conversion int

const (
	// SameForm gives the result in the form of the terms' X.
	SameForm Conversion = iota
	// ToPlain takes X in Montgomery form, and gives a plain result.
	ToPlain
	// ToMontgomery takes a plain X, and gives a result in Montgomery form.
	ToMontgomery
)

// Combine sets dst to one term, or to the sum of two.
func (o *Ops) Combine(dst Vector, conversion Conversion, terms ...Term) {
	if len(terms) < 1 || len(terms) > 2 || conversion < SameForm || conversion > ToMontgomery {
		o.refuse(errors.New("a combination takes one or two terms, and a known conversion"))
	}
	fr := o.fr()
	terms = slices.Clone(terms)
	for i := range terms {
		t := &terms[i]
		if !t.Factor.Less(fr.Modulus()) {
			o.refuse(errors.New("a factor is outside the scalar field"))
		}
		if !o.take(dst.Len, &dst, &t.X) || !o.takeOptional(dst.Len, &t.Y) {
			return
		}
		// A Montgomery product divides by R, so the factor's own power of R converts.
		switch conversion {
		case SameForm:
			t.Factor = fr.ToMontgomery(t.Factor)
		case ToMontgomery:
			t.Factor = fr.ToMontgomery(fr.ToMontgomery(t.Factor))
		}
	}
	if o.err == nil {
		o.do.combine(dst, terms)
	}
}
