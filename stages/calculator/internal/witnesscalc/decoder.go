package witnesscalc

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/program"
	"github.com/provegraph/provegraph/stages/calculator/internal/signals"
)

// A decoder reads messages without allocating, since a graph has millions. It keeps
// its first error.
type decoder struct {
	shape   signals.Shape
	field   *number.Field
	builder *program.Builder
	nodes   []program.Node
	err     error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// skip moves past n bytes, given as protowire reports a length.
func (d *decoder) skip(b *[]byte, n int) {
	if n < 0 {
		d.fail(errDamaged)
		n = len(*b)
	}
	*b = (*b)[n:]
}

// next takes a message that has its length before it.
func (d *decoder) next(b *[]byte) []byte {
	message, n := protowire.ConsumeBytes(*b)
	d.skip(b, n)
	return message
}

// field has a value if it is a varint, and bytes if it has a length.
type field struct {
	number protowire.Number
	value  uint64
	bytes  []byte
}

func (d *decoder) fields(b []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(b) > 0 && d.err == nil {
			number, kind, n := protowire.ConsumeTag(b)
			d.skip(&b, n)
			f := field{number: number}
			switch kind {
			case protowire.VarintType:
				f.value, n = protowire.ConsumeVarint(b)
			case protowire.BytesType:
				f.bytes, n = protowire.ConsumeBytes(b)
			default:
				n = protowire.ConsumeFieldValue(number, kind, b)
			}
			d.skip(&b, n)
			if d.err != nil || !yield(f) {
				return
			}
		}
	}
}

// message returns a small message's fields by their numbers.
func (d *decoder) message(b []byte) (m [5]field) {
	for f := range d.fields(b) {
		if int(f.number) < len(m) {
			m[f.number] = f
		}
	}
	return m
}

// numbers gives the values of a repeated field, packed or not.
func (d *decoder) numbers(f field) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if f.bytes == nil {
			yield(f.value)
		}
		for b := f.bytes; len(b) > 0; {
			v, n := protowire.ConsumeVarint(b)
			d.skip(&b, n)
			if !yield(v) {
				return
			}
		}
	}
}
