package arith

import (
	"math/big"
	"math/bits"
	"slices"
)

// baseField converts coordinates between numbers and Montgomery bytes.
type baseField struct {
	p, rInverse *big.Int
	size        int      // of an element, in bytes
	limbs       []uint64 // of p
}

func newBaseField(p *big.Int) baseField {
	size := (p.BitLen() + 63) / 64 * 8
	r := new(big.Int).Lsh(big.NewInt(1), uint(8*size))
	limbs := make([]uint64, size/8)
	PutLittleEndian(View[byte](limbs), p)
	return baseField{p: p, rInverse: r.ModInverse(r, p), size: size, limbs: limbs}
}

func (f baseField) BaseModulus() *big.Int { return new(big.Int).Set(f.p) }

func (f baseField) reduced(b []byte) bool {
	for e := range slices.Chunk(View[uint64](b), len(f.limbs)) {
		var borrow uint64
		for i, limb := range e {
			_, borrow = bits.Sub64(limb, f.limbs[i], borrow)
		}
		if borrow == 0 {
			return false
		}
	}
	return true
}

func (f baseField) Coordinates(b []byte) []*big.Int {
	var out []*big.Int
	for e := range slices.Chunk(b, f.size) {
		v := LittleEndian(e)
		out = append(out, v.Mod(v.Mul(v, f.rInverse), f.p))
	}
	return out
}

func (f baseField) FromCoordinates(coordinates []*big.Int) ([]byte, error) {
	out := make([]byte, len(coordinates)*f.size)
	for i, c := range coordinates {
		if c.Sign() < 0 || c.Cmp(f.p) >= 0 {
			return nil, errNotReduced
		}
		v := new(big.Int).Lsh(c, uint(8*f.size))
		PutLittleEndian(out[i*f.size:][:f.size], v.Mod(v, f.p))
	}
	return out, nil
}
