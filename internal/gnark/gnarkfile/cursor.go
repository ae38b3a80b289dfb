package gnarkfile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/curve"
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

// points skips encoded points. As for gnark's decoder, each one's top bits say
// whether it is compressed.
func (c *cursor) points(what string, g curve.Group, count uint64) {
	whole := c.curve.PointSize(g)
	compressed := byte(0b1000_0000)
	if c.curve == curve.BN254 {
		compressed = 0b1100_0000
	}
	for ; count > 0 && c.holds(what, count, whole/2); count-- {
		if c.rest[0]&compressed != 0 {
			c.take(what, 1, whole/2)
		} else {
			c.take(what, 1, whole)
		}
	}
}

// list skips a counted list of encoded points, and returns the count.
func (c *cursor) list(what string, g curve.Group) uint64 {
	count := c.uint32(what)
	c.points(what, g, count)
	return count
}

// dumped is list for points as they lie in memory.
func (c *cursor) dumped(what string, g curve.Group) uint64 {
	count := c.uint64(what, binary.LittleEndian)
	c.take(what, count, c.curve.PointSize(g))
	return count
}

var errTooLong = errors.New("it is damaged: there is more after its end")

func (c *cursor) end() error {
	if c.err == nil && len(c.rest) > 0 {
		return errTooLong
	}
	return c.err
}
