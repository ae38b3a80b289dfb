package solve

import (
	"math/big"
	"math/bits"

	"github.com/holiman/uint256"
)

// gnark emulates another field with numbers in limbs. Its hints evaluate a polynomial of such
// numbers limb by limb, and give the quotient and remainder by the modulus, and the carries that
// show the limbs of both sides to be equal. Here limbs are 256-bit numbers in two's complement.
const (
	// No factor of a limb, nor their product, may have more than safeBits. That leaves room
	// for the sums, and keeps a carry below the native modulus.
	safeBits  = 240
	mostLimbs = 128
	mostTerms = 1 << 10
)

type limb = uint256.Int

type limbScratch struct {
	total    [mostLimbs]scalar // the polynomial's value
	length   int               // how many of those are in use
	products [2][mostLimbs]scalar
	operands [][]scalar
	sizes    []int // the bits of each operand's limbs, and of their count

	value, modulus, quotient, remainder big.Int
	words                               [2*mostLimbs + 8]uint64
}

func sizeOf(limbs []scalar) int {
	var all limb
	for i := range limbs {
		all.Or(&all, (*limb)(&limbs[i]))
	}
	return all.BitLen() + bits.Len(uint(len(limbs)-1))
}

// convolve adds the product of two polynomials to z, or subtracts it.
func convolve(z, x, y []scalar, subtract bool) {
	for j := range y {
		z, y, small := z[j:][:len(x)], &y[j], isSmall(&y[j])
		for i := range x {
			var p0, p1, p2, p3, c uint64
			if x := &x[i]; small && isSmall(x) {
				p1, p0 = bits.Mul64(x[0], y[0])
			} else if small {
				p0, p1, p2, p3, _ = timesWord(x, y[0])
			} else {
				p := new(limb).Mul((*limb)(x), (*limb)(y))
				p0, p1, p2, p3 = p[0], p[1], p[2], p[3]
			}
			if z := &z[i]; subtract {
				p0, c = bits.Sub64(z[0], p0, 0)
				p1, c = bits.Sub64(z[1], p1, c)
				p2, c = bits.Sub64(z[2], p2, c)
				p3, _ = bits.Sub64(z[3], p3, c)
			} else {
				p0, c = bits.Add64(z[0], p0, 0)
				p1, c = bits.Add64(z[1], p1, c)
				p2, c = bits.Add64(z[2], p2, c)
				p3, _ = bits.Add64(z[3], p3, c)
			}
			z[i][0], z[i][1], z[i][2], z[i][3] = p0, p1, p2, p3
		}
	}
}

func (s *limbScratch) begin() {
	clear(s.total[:s.length])
	s.length, s.operands, s.sizes = 0, s.operands[:0], s.sizes[:0]
}

func (s *limbScratch) addOperand(limbs []scalar) bool {
	s.operands, s.sizes = append(s.operands, limbs), append(s.sizes, sizeOf(limbs))
	return len(limbs) > 0
}

func (s *limbScratch) extend(length int) { s.length = max(s.length, length) }

// addTerm adds a coefficient times the operands to their powers, or subtracts that. It returns the term's degree.
func (s *limbScratch) addTerm(coefficient *scalar, powers []scalar, subtract bool) (degree int, ok bool) {
	// The term so far is left * right. Its last product goes straight into the total.
	s.products[0][0] = *coefficient
	left, right, size := s.products[0][:1], one, (*limb)(coefficient).BitLen()
	for i := range powers {
		if isZero(&powers[i]) {
			continue
		}
		power, ok := number(&powers[i], 1, 8)
		if !ok {
			return 0, false
		}
		for range power {
			length := len(left) + len(right) - 1
			size += s.sizes[i]
			if size > safeBits || length+len(s.operands[i])-1 > mostLimbs {
				return 0, false
			}
			switch {
			case degree == 0:
			case degree == 1 && *coefficient == one[0]:
				left = right
			default:
				product := s.products[degree%2][:length]
				clear(product)
				convolve(product, left, right, false)
				left = product
			}
			right = s.operands[i]
			degree++
		}
	}
	s.extend(len(left) + len(right) - 1)
	convolve(s.total[:], left, right, subtract)
	return degree, size <= safeBits
}

var one = []scalar{{1}}

// join sets z to the number that has these limbs, which may be negative.
func (s *limbScratch) join(z *big.Int, width int, limbs []scalar) {
	words := s.words[:len(limbs)*width/64+6]
	clear(words)
	for i := range limbs {
		x, first, shift := &limbs[i], i*width/64, uint(i*width%64)
		sign := uint64(int64(x[3]) >> 63)
		var carry, below uint64
		for j := range words[first:] {
			word := sign
			if j < len(x) {
				word = x[j]
			}
			words[first+j], carry = bits.Add64(words[first+j], word<<shift|below>>(64-shift), carry)
			below = word
		}
	}
	negative, digits := int64(words[len(words)-1]) < 0, z.Bits()[:0]
	var borrow uint64
	for _, word := range words {
		if negative {
			word, borrow = bits.Sub64(0, word, borrow)
		}
		digits = append(digits, big.Word(word))
	}
	z.SetBits(digits)
	if negative {
		z.Neg(z)
	}
}

// split fills out with the limbs of x's magnitude, and reports whether they hold all of it.
func split(out []scalar, x *big.Int, width int) bool {
	digits, mask := x.Bits(), new(limb).SetAllOne()
	mask.Rsh(mask, uint(256-width))
	for i := range out {
		z := (*limb)(&out[i]).Clear()
		for j := range z {
			if at := i*width/64 + j; at < len(digits) {
				z[j] = uint64(digits[at])
			}
		}
		z.And(z.Rsh(z, uint(i*width%64)), mask)
	}
	return x.BitLen() <= len(out)*width
}

// reduce divides the total by the modulus. It reports whether the quotient, whose magnitude it gives, is negative.
func (w *worker) reduce(width int, modulus, quotient, remainder, carries []scalar) (negative, ok bool) {
	s := &w.limbs
	length := len(quotient) + len(modulus)
	if len(modulus) == 0 || max(length, len(carries)) > mostLimbs || sizeOf(modulus)+width > safeBits {
		return false, false
	}
	s.join(&s.modulus, width, modulus)
	if s.modulus.Sign() == 0 {
		return false, false
	}
	s.join(&s.value, width, s.total[:s.length])
	s.quotient.DivMod(&s.value, &s.modulus, &s.remainder)
	negative = s.quotient.Sign() < 0
	if !split(quotient, &s.quotient, width) || !split(remainder, &s.remainder, width) {
		return false, false
	}

	s.extend(length)
	convolve(s.total[:], quotient, modulus, !negative)
	var carry limb
	for i := range carries {
		carry.Add(&carry, (*limb)(&s.total[i]))
		if i < len(remainder) {
			carry.Sub(&carry, (*limb)(&remainder[i]))
		}
		carries[i] = scalar(*carry.SRsh(&carry, uint(width)))
		if carry.Sign() < 0 {
			(*limb)(&carries[i]).Add(&carry, (*limb)(&w.field.r))
		}
	}
	return negative, true
}

// counts reads the numbers at the start of a hint's inputs. The first is the bits of a limb.
func counts(dst []int, in []scalar) (rest []scalar, ok bool) {
	if len(in) < len(dst) {
		return nil, false
	}
	for i := range dst {
		if dst[i], ok = number(&in[i], 0, mostTerms); !ok {
			return nil, false
		}
	}
	return in[len(dst):], dst[0] >= 8 && dst[0] <= 128
}

// multiplyLimbs takes the bits of a limb, the limbs of the modulus, of a and of the quotient, and then the
// modulus, a and b. It gives the quotient, the remainder and the carries.
func multiplyLimbs(w *worker, in, out []scalar) bool {
	var n [4]int
	in, ok := counts(n[:], in)
	width, limbs, ofA, quotient, s := n[0], n[1], n[2], n[3], &w.limbs
	if !ok || len(in) <= limbs+ofA || len(out) != quotient+limbs+max(len(in)-limbs, quotient+limbs)-2 {
		return false
	}
	s.begin()
	if !s.addOperand(in[limbs:][:ofA]) || !s.addOperand(in[limbs+ofA:]) {
		return false
	}
	if _, ok = s.addTerm(&scalar{1}, []scalar{{1}, {1}}, false); ok {
		_, ok = w.reduce(width, in[:limbs], out[:quotient], out[quotient:][:limbs], out[quotient+limbs:])
	}
	return ok
}

// addPolynomial takes each term's powers, the terms' coefficients, the modulus, and each variable's
// count of limbs and those limbs. signs is nil in gnark v0.14, whose carries leave out a constant term.
func (s *limbScratch) addPolynomial(in, signs []scalar, terms, variables, limbs int) (modulus []scalar, ok bool) {
	if len(in) < terms*(variables+1)+limbs {
		return nil, false
	}
	coefficients := in[terms*variables:]
	modulus, rest := coefficients[terms:][:limbs], coefficients[terms+limbs:]
	s.begin()
	for range variables {
		if len(rest) == 0 {
			return nil, false
		}
		length, ok := number(&rest[0], 1, len(rest)-1)
		if !ok {
			return nil, false
		}
		s.addOperand(rest[1:][:length])
		rest = rest[1+length:]
	}
	for i := range terms {
		if signs != nil && !signs[i].Less(scalar{2}) {
			return nil, false
		}
		degree, ok := s.addTerm(&coefficients[i], in[i*variables:][:variables], signs != nil && signs[i][0] == 1)
		if !ok || degree == 0 && signs == nil {
			return nil, false
		}
	}
	return modulus, len(rest) == 0 && terms > 0
}

// unsignedPolynomial is that of gnark v0.14. It takes the bits of a limb, the limbs of the modulus, the
// terms, the variables, the limbs of the quotient and the carries, and then the polynomial.
func unsignedPolynomial(w *worker, in, out []scalar) bool {
	var n [6]int
	in, ok := counts(n[:], in)
	limbs, quotient := n[1], n[4]
	if !ok || len(out) != quotient+limbs+n[5] {
		return false
	}
	modulus, ok := w.limbs.addPolynomial(in, nil, n[2], n[3], limbs)
	if ok {
		_, ok = w.reduce(n[0], modulus, out[:quotient], out[quotient:][:limbs], out[quotient+limbs:])
	}
	return ok
}

// signedPolynomial is that of gnark v0.16. It also takes the limbs of the remainder and each term's
// sign, and in the end gives the quotient's sign.
func signedPolynomial(w *worker, in, out []scalar) bool {
	var n [7]int
	in, ok := counts(n[:], in)
	terms, quotient, remainder, carries := n[2], n[4], n[5], n[6]
	if !ok || len(in) < terms || len(out) != quotient+remainder+carries+1 {
		return false
	}
	modulus, ok := w.limbs.addPolynomial(in[terms:], in[:terms], terms, n[3], n[1])
	if !ok {
		return false
	}
	negative, ok := w.reduce(n[0], modulus, out[:quotient], out[quotient:][:remainder], out[quotient+remainder:][:carries])
	out[len(out)-1] = (scalar{})
	if negative {
		out[len(out)-1][0] = 1
	}
	return ok
}
