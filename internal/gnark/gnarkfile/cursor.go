package gnarkfile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// cursor walks a file without decoding it. After its first error it stays put
// and gives zeros.
type cursor struct {
	rest  []byte
	curve curve.Curve
	err   error
}

func (c *cursor) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

// holds reports whether count things of a size are left.
func (c *cursor) holds(what string, count uint64, size int) bool {
	if count > uint64(len(c.rest)/size) {
		c.fail("it is cut short or damaged: it ends within %s", what)
	}
	return c.err == nil
}

func (c *cursor) take(what string, count uint64, size int) (taken []byte) {
	if c.holds(what, count, size) {
		taken, c.rest = c.rest[:int(count)*size], c.rest[int(count)*size:]
	}
	return taken
}

func (c *cursor) uint32(what string) uint64 {
	if b := c.take(what, 1, 4); b != nil {
		return uint64(binary.BigEndian.Uint32(b))
	}
	return 0
}

func (c *cursor) uint64(what string, order binary.ByteOrder) uint64 {
	if b := c.take(what, 1, 8); b != nil {
		return order.Uint64(b)
	}
	return 0
}

// next returns the form of the encoded point that comes next, which its top bits give.
func (c *cursor) next(g curve.Group) (size int, compressed bool) {
	if len(c.rest) > 0 && arith.ID(c.curve).Codec(int(g)).IsCompressed(c.rest[0]) {
		return c.curve.PointSize(g) / 2, true
	}
	return c.curve.PointSize(g), false
}

// points skips encoded points.
func (c *cursor) points(what string, g curve.Group, count uint64) {
	for ; count > 0 && c.holds(what, count, c.curve.PointSize(g)/2); count-- {
		size, _ := c.next(g)
		c.take(what, 1, size)
	}
}

// list skips a counted list of encoded points.
func (c *cursor) list(what string, g curve.Group) { c.points(what, g, c.uint32(what)) }

var errTooLong = errors.New("it is damaged: there is more after its end")

func (c *cursor) end() error {
	if c.err == nil && len(c.rest) > 0 {
		return errTooLong
	}
	return c.err
}
