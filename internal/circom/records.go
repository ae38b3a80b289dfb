package circom

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/curve"
)

// Knowledge shows that a contributor knew a secret x: it has a point s of G1, x s, and x sp
// for a point sp of G2 that follows from those two and the ceremony so far.
type Knowledge struct{ S, SX, SPX curve.Point }

// Origin is what a record says of its contributor. No hash covers it.
type Origin struct {
	Name string
	// A beacon's secrets follow from hashing its bytes 2^Exponent times. Any other contribution has a nil Beacon.
	Beacon   []byte
	Exponent int
}

const (
	nameTag = iota + 1
	exponentTag
	beaconTag
)

// appendTo appends a type, a length, and the entries in the order of their tags.
func (o *Origin) appendTo(b []byte) []byte {
	var entries []byte
	kind := 0
	if o.Name != "" {
		entries = append([]byte{nameTag, byte(len(o.Name))}, o.Name...)
	}
	if o.Beacon != nil {
		kind, entries = 1, append(append(entries, exponentTag, byte(o.Exponent), beaconTag, byte(len(o.Beacon))), o.Beacon...)
	}
	return append(appendUint32s(b, kind, len(entries)), entries...)
}

func (o *Origin) parse(kind int, entries []byte) error {
	c := &cursor{rest: entries}
	take := func(tag byte) (value int, found bool) {
		if len(c.rest) < 2 || c.rest[0] != tag {
			return 0, false
		}
		return int(c.bytes(2)[1]), true
	}
	length, _ := take(nameTag)
	o.Name = string(c.bytes(length))
	exponent, hasExponent := take(exponentTag)
	length, hasBeacon := take(beaconTag)
	if hasBeacon {
		o.Beacon, o.Exponent = c.bytes(length), exponent
	}
	switch {
	case c.short || len(c.rest) > 0:
		return errors.New("its parameters are damaged")
	case kind > 1 || hasExponent != (kind == 1) || hasBeacon != (kind == 1):
		return fmt.Errorf("its type, %d, does not go with its parameters", kind)
	}
	return nil
}

// recordFields points at a record's fields, in the order of the file.
type recordFields struct {
	points []*curve.Point
	groups []curve.Group
	hashes [][]byte
	origin *Origin
}

type record[R any] interface {
	*R
	fields() recordFields
}

// appendRecords leaves zeros for the points of a record that is not complete.
func appendRecords[R any, PR record[R]](b []byte, records []R, on curve.Curve) []byte {
	b = appendUint32s(b, len(records))
	for i := range records {
		f := PR(&records[i]).fields()
		for i, p := range f.points {
			b = append(b, cmp.Or(*p, on.Infinity(f.groups[i])).Bytes()...)
		}
		for _, hash := range f.hashes {
			b = append(b, hash...)
		}
		b = f.origin.appendTo(b)
	}
	return b
}

func parseRecords[R any, PR record[R]](body []byte, on curve.Curve) (records []R, _ error) {
	c := &cursor{rest: body}
	for left := c.uint32(); left > 0; left-- {
		var r R
		f := PR(&r).fields()
		for i, p := range f.points {
			*p = c.point(on, f.groups[i])
		}
		for _, hash := range f.hashes {
			copy(hash, c.bytes(len(hash)))
		}
		err := f.origin.parse(c.uint32(), c.bytes(c.uint32()))
		if c.short {
			err = errors.New("it is cut short")
		}
		if err != nil {
			return nil, fmt.Errorf("contribution %d: %w", len(records)+1, err)
		}
		records = append(records, r)
	}
	return records, nil
}
