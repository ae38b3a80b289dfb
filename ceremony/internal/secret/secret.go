// Package secret draws a contribution's secrets and points as snarkjs does, and computes with the secrets.
//
// A secret is only ever passed by its address, and the stack is scrubbed after each use, so that wiping it leaves no copy.
package secret

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"math/big"
	"math/bits"
	"slices"

	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/chacha20"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// Stream is a generator of values on one curve, which owns the secrets that come from it.
type Stream struct {
	curve   curve.Curve
	cipher  *chacha20.Cipher
	secrets []*Secret
}

// Seeded returns the stream of a seed, of which the first 32 bytes count.
func Seeded(c curve.Curve, seed []byte) *Stream {
	s, key := &Stream{curve: c}, slices.Clone(seed[:chacha20.KeySize])
	arith.Scrubbed(func() {
		for word := range slices.Chunk(key, 4) {
			slices.Reverse(word)
		}
		s.cipher, _ = chacha20.NewUnauthenticatedCipher(key, make([]byte, chacha20.NonceSize)) // the sizes are right
		clear(key)
	})
	return s
}

// Fresh returns a stream that nobody can predict who lacks either the system's randomness or the text.
func Fresh(c curve.Curve, text string) (s *Stream) {
	arith.Scrubbed(func() {
		seed, digest := make([]byte, blake2b.Size256), blake2b.Sum256([]byte(text))
		_, _ = rand.Read(seed) // never fails
		subtle.XORBytes(seed, seed, digest[:])
		s = Seeded(c, seed)
		clear(seed)
	})
	return s
}

// Wipe clears the stream and its secrets.
func (s *Stream) Wipe() {
	*s.cipher = chacha20.Cipher{}
	for _, x := range s.secrets {
		clear(x.value[:])
	}
}

func (s *Stream) read(dst []byte) {
	clear(dst)
	s.cipher.XORKeyStream(dst, dst)
}

// element draws a field element, which it takes to be in Montgomery form.
func (s *Stream) element(dst []uint64, modulus *big.Int) {
	limbs := make([]uint64, len(dst))
	arith.PutLittleEndian(arith.View[byte](limbs), modulus)
	for below := uint64(0); below == 0; {
		s.read(arith.View[byte](dst))
		for i := range dst {
			dst[i] = bits.RotateLeft64(dst[i], 32) // the first word is the high half
		}
		dst[len(dst)-1] &= 1<<(modulus.BitLen()%64) - 1
		for i := range dst {
			_, below = bits.Sub64(dst[i], limbs[i], below)
		}
	}
}

// Point draws a point of a group.
func (s *Stream) Point(g curve.Group) curve.Point {
	group := arith.ID(s.curve).Group(int(g))
	x, coin := make([]uint64, group.PointSize()/16), make([]byte, 4)
	for {
		arith.Scrubbed(func() {
			for part := range slices.Chunk(x, len(x)/int(g)) {
				s.element(part, group.BaseModulus())
			}
			s.read(coin)
		})
		onCurve, found := arith.ID(s.curve).Codec(int(g)).Lift(arith.View[byte](x), coin[0]&1 == 1)
		if !found {
			continue
		}
		// The quick ways to multiply hold only inside the group.
		p, _ := s.curve.PointFromBytes(g, onCurve) // it has the size
		sum, cofactor := s.curve.Infinity(g), arith.ID(s.curve).Lists(int(g)).Cofactor()
		for i := cofactor.BitLen() - 1; i >= 0; i-- {
			sum = sum.Add(sum)
			if cofactor.Bit(i) == 1 {
				sum = sum.Add(p)
			}
		}
		return sum
	}
}

// Secret is a scalar that lasts until its stream is wiped.
type Secret struct {
	value  curve.Scalar // in Montgomery form
	stream *Stream
}

func (s *Stream) newSecret(fill func(*curve.Scalar)) *Secret {
	x := &Secret{stream: s}
	s.secrets = append(s.secrets, x)
	arith.Scrubbed(func() { fill(&x.value) })
	return x
}

// Secret draws a secret.
func (s *Stream) Secret() *Secret {
	return s.newSecret(func(value *curve.Scalar) { s.element(value[:], s.curve.Modulus()) })
}

func (x *Secret) power(dst *curve.Scalar, exponent *big.Int) {
	fr := arith.ID(x.stream.curve).Fr()
	*dst = fr.One()
	for i := exponent.BitLen() - 1; i >= 0; i-- {
		fr.MulInto(dst, dst, dst)
		if exponent.Bit(i) == 1 {
			fr.MulInto(dst, dst, &x.value)
		}
	}
}

// Inverse returns 1/x.
func (x *Secret) Inverse() *Secret {
	r := x.stream.curve.Modulus()
	return x.stream.newSecret(func(value *curve.Scalar) { x.power(value, r.Sub(r, big.NewInt(2))) })
}

// Powers sets dst[i] to the plain factor * ratio^(first+i). Either secret may be nil, for one. The caller must clear dst.
func Powers(c curve.Curve, dst []curve.Scalar, factor, ratio *Secret, first int) {
	fr := arith.ID(c).Fr()
	arith.Scrubbed(func() {
		dst[0] = fr.One()
		if ratio != nil {
			ratio.power(&dst[0], big.NewInt(int64(first)))
		}
		if factor != nil {
			fr.MulInto(&dst[0], &dst[0], &factor.value)
		}
		fr.MulInto(&dst[0], &dst[0], &curve.Scalar{1})
		for i := 1; i < len(dst); i++ {
			if ratio == nil {
				copy(dst[i:i+1], dst)
			} else {
				fr.MulInto(&dst[i], &dst[i-1], &ratio.value)
			}
		}
	})
}

// Times returns x p, for a point of its group.
func (x *Secret) Times(p curve.Point) curve.Point {
	c, plain, product := p.Curve(), make([]curve.Scalar, 1), p.Bytes()
	defer clear(plain)
	Powers(c, plain, x, nil, 0)
	arith.ID(c).Lists(int(p.Group())).Transform(context.Background(), product, plain, nil)
	return curve.Points{Curve: c, Group: p.Group(), Data: product}.At(0)
}
