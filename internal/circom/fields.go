package circom

import (
	"errors"
	"math/big"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// cursor reads the fields of a section's body. Once the body runs out it sets
// short and returns zeros, so that a caller checks once, at the end.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) bytes(n int) []byte {
	if c.short || n > len(c.rest) {
		c.short = true
		return nil
	}
	b := c.rest[:n]
	c.rest = c.rest[n:]
	return b
}

func (c *cursor) uint32() int {
	if b := c.bytes(4); !c.short {
		return int(le.Uint32(b))
	}
	return 0
}

// prime reads a length and a number of that length.
func (c *cursor) prime() []byte { return c.bytes(c.uint32()) }

func (c *cursor) point(on curve.Curve, g curve.Group) curve.Point {
	p, _ := on.PointFromBytes(g, c.bytes(on.PointSize(g))) // fails only if short
	return p
}

func appendUint32s(b []byte, values ...int) []byte {
	for _, v := range values {
		b = le.AppendUint32(b, uint32(v))
	}
	return b
}

// primeBytes returns p as the files hold it: in whole 64-bit words.
func primeBytes(p *big.Int) []byte {
	b := make([]byte, (p.BitLen()+63)/64*8)
	arith.PutLittleEndian(b, p)
	return b
}

func appendPrime(b []byte, p *big.Int) []byte {
	prime := primeBytes(p)
	return append(appendUint32s(b, len(prime)), prime...)
}

// curveOf returns the curve whose scalar field has the prime r.
func curveOf(r []byte) (curve.Curve, error) {
	for _, c := range curve.All() {
		if string(r) == string(primeBytes(c.Modulus())) {
			return c, nil
		}
	}
	return 0, errors.New("its field is that of neither bn254 nor bls12-381: compile the circuit with --prime bn128 or bls12381")
}

func fieldOf(c curve.Curve) arith.Field { return arith.ID(c).Fr() }

func groupOf(c curve.Curve, g curve.Group) arith.Group { return arith.ID(c).Group(int(g)) }
