package circom

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/consensys/gnark-crypto/ecc/bn254"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
)

// An .arkzkey is a BN254 .zkey as arkworks serializes it: its proving key, six counts,
// and the matrices A, B and C. A list starts with its 64-bit length. Numbers are plain
// and little-endian. Points are all compressed or all not, and have two flags in their
// last byte. The file has no magic.
type arkReader struct {
	cursor
	compressed bool
	err        error
}

var (
	errArkShort = errors.New("it is an arkworks key (.arkzkey) that is cut short or damaged")
	// An .arkzkey starts as both of these do.
	errArkVerifyingKey = errors.New("it is an arkworks verifying key: prove with the circuit's .zkey or .arkzkey, and verify with its verification_key.json")
	errArkBareKey      = errors.New("it is a bare arkworks proving key, which lacks the circuit's matrices: use the .zkey that it came from, or an .arkzkey")
)

// newArkReader returns nil unless data starts with alpha and beta, in either form.
func newArkReader(data []byte) *arkReader {
	if isZkey(data) {
		return nil
	}
	for _, compressed := range []bool{true, false} {
		r := &arkReader{cursor: cursor{rest: data}, compressed: compressed}
		alpha, beta := r.point(curve.G1), r.point(curve.G2)
		if r.err == nil && !beta.IsInfinity() && errors.Join(alpha.Validate(), beta.Validate()) == nil {
			return &arkReader{cursor: cursor{rest: data}, compressed: compressed}
		}
	}
	return nil
}

// IsArkworksKey reports whether a file that starts with head, of which it needs 192
// bytes, is an .arkzkey.
func IsArkworksKey(head []byte) bool { return newArkReader(head) != nil }

func (r *arkReader) verifyingKey() *groth16.VerifyingKey {
	const g1, g2 = curve.G1, curve.G2
	vk := &groth16.VerifyingKey{Curve: curve.BN254, Alpha1: r.point(g1), Beta2: r.point(g2), Gamma2: r.point(g2), Delta2: r.point(g2), IC: r.list(g1)}
	if vk.IC.Len() == 0 {
		r.fail(errArkShort)
	}
	return vk
}

func (r *arkReader) key() (*groth16.ProvingKey, error) {
	const c, g1, g2 = curve.BN254, curve.G1, curve.G2
	vk := r.verifyingKey()
	if r.err == nil && len(r.rest) == 0 {
		return nil, errArkVerifyingKey
	}
	key := &groth16.ProvingKey{
		Curve: c, Form: groth16.CosetValues, Public: vk.IC.Len() - 1, VerifyingKey: vk,
		Alpha1: vk.Alpha1, Beta2: vk.Beta2, Delta2: vk.Delta2, Beta1: r.point(g1), Delta1: r.point(g1),
	}
	key.A.Points, key.B1.Points, key.B2.Points, key.H = r.list(g1), r.list(g1), r.list(g2), r.list(g1)
	key.L, key.Variables = groth16.Query{Points: r.list(g1), First: key.Public + 1}, key.A.Points.Len()
	if r.err == nil && len(r.rest) == 0 {
		return nil, errArkBareKey
	}
	r.bytes(6 * 8) // the counts, which the lists repeat
	key.MatrixA, key.MatrixB = r.matrix(), r.matrix()
	r.matrix()
	size := uint(key.H.Len())
	switch {
	case r.err != nil:
		return nil, r.err
	case bits.OnesCount(size) != 1:
		return nil, errors.New("it is an arkworks key that was not converted from a .zkey, which is not supported")
	}
	vk.Development = isDevelopment(vk, nil)
	key.MatrixA, key.MatrixB = WithBindingRows(&ConstraintSystem{Curve: c, Public: key.Public, A: *key.MatrixA, B: *key.MatrixB})
	var err error
	if key.Domain, err = NewDomain(c, bits.TrailingZeros(size)); err != nil {
		return nil, err
	}
	return key, key.Validate()
}

// count reads the length of a list whose entries have at least size bytes.
func (r *arkReader) count(size int) int {
	if b := r.bytes(8); !r.short && le.Uint64(b) <= uint64(len(r.rest)/size) {
		return int(le.Uint64(b))
	}
	r.fail(errArkShort)
	return 0
}

func (r *arkReader) fail(err error) {
	r.short = true
	if r.err == nil {
		r.err = err
	}
}

func (r *arkReader) size(g curve.Group) int {
	if r.compressed {
		return curve.BN254.PointSize(g) / 2
	}
	return curve.BN254.PointSize(g)
}

func (r *arkReader) point(g curve.Group) (p curve.Point) {
	if points := r.points(g, 1); r.err == nil {
		p = points.At(0)
	}
	return p
}

func (r *arkReader) list(g curve.Group) curve.Points { return r.points(g, r.count(r.size(g))) }

// points rewrites n points as gnark-crypto serializes them, and has it decode them.
func (r *arkReader) points(g curve.Group, n int) curve.Points {
	const arkLarger, arkInfinity, smaller, larger, infinity = 0x80, 0x40, 0x80, 0xc0, 0x40
	text := append(binary.BigEndian.AppendUint32(nil, uint32(n)), r.bytes(n*r.size(g))...)
	for p := range slices.Chunk(text[4:], r.size(g)) {
		flags := p[len(p)-1]
		p[len(p)-1] &^= arkLarger | arkInfinity
		for coordinate := range slices.Chunk(p, curve.BN254.PointSize(g)/2) {
			slices.Reverse(coordinate)
		}
		switch {
		case flags&arkInfinity != 0:
			clear(p)
			if r.compressed {
				p[0] = infinity
			}
		case p[0] >= infinity:
			r.fail(errArkShort)
		case r.compressed && flags&arkLarger != 0:
			p[0] |= larger
		case r.compressed:
			p[0] |= smaller
		}
	}
	decode := decodePoints[bn254.G1Affine]
	if g == curve.G2 {
		decode = decodePoints[bn254.G2Affine]
	}
	data, err := decode(text)
	if err != nil || r.short {
		r.fail(errArkShort)
		data = nil
	}
	return curve.Points{Curve: curve.BN254, Group: g, Data: data}
}

func decodePoints[P bn254.G1Affine | bn254.G2Affine](text []byte) ([]byte, error) {
	var points []P
	err := bn254.NewDecoder(bytes.NewReader(text), bn254.NoSubgroupChecks()).Decode(&points)
	return arith.View[byte](points), err
}

// matrix reads a list of rows, each a list of a coefficient and a 64-bit column.
func (r *arkReader) matrix() *curve.Matrix {
	const entrySize = arith.ScalarSize + 8
	m, fr := &curve.Matrix{Offsets: []uint32{0}}, fieldOf(curve.BN254)
	for row := range r.count(8) {
		for entry := range slices.Chunk(r.bytes(r.count(entrySize)*entrySize), entrySize) {
			value, column := arith.Scalars(entry[:arith.ScalarSize])[0], le.Uint64(entry[arith.ScalarSize:])
			if !value.Less(fr.Modulus()) || column >= 1<<32 {
				r.fail(fmt.Errorf("it is an arkworks key (.arkzkey) with a damaged coefficient in row %d", row))
				return m
			}
			m.Values, m.Columns = append(m.Values, value), append(m.Columns, uint32(column))
		}
		m.Offsets = append(m.Offsets, uint32(len(m.Columns)))
	}
	fr.ScaleVector(m.Values, m.Values, fr.ToMontgomery(Coefficient(curve.BN254, curve.Scalar{1})))
	return m
}
