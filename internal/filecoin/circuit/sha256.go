package circuit

import (
	"crypto/sha256"
	"math"
	"math/big"
	"math/bits"
	"slices"
)

// word is 32 bits, lowest first.
type word [32]bit

func constantWord(value uint32) (w word) {
	for i := range w {
		w[i] = constant(value >> i & 1)
	}
	return w
}

// rootFractions returns the first 32 bits of the fractional part of a root of each of the first n primes.
func rootFractions(n int, root func(float64) float64) (words []word) {
	for p := int64(2); len(words) < n; p++ {
		if big.NewInt(p).ProbablyPrime(0) {
			_, fraction := math.Modf(root(float64(p)))
			words = append(words, constantWord(uint32(fraction*(1<<32))))
		}
	}
	return words
}

// SHA-256's constants.
var (
	initialState   = [8]word(rootFractions(8, math.Sqrt))
	roundConstants = rootFractions(64, math.Cbrt)
)

// sha256 returns the digest of a message. Both have the highest bit of each byte first.
func (b *builder) sha256(message []bit) []bit {
	if b.rows == nil && b.witness == nil {
		return nativeSHA256(message)
	}
	length := uint32(len(message))
	message = append(slices.Clip(message), yes)
	for len(message)%512 != 512-64 {
		message = append(message, no)
	}
	message = slices.Concat(message, new(constantWord(0))[:], reversed(new(constantWord(length))[:]))

	state := initialState
	for block := range slices.Chunk(message, 512) {
		state = (&compression{builder: b}).run(state, block)
	}
	var digest []bit
	for i := range state {
		digest = append(digest, reversed(state[i][:])...)
	}
	return digest
}

// nativeSHA256 serves a builder that only checks values, and so needs no gates.
func nativeSHA256(message []bit) (digest []bit) {
	bytes := make([]byte, len(message)/8)
	for i, x := range message {
		bytes[i/8] |= byte(x.value()) << (7 - i%8)
	}
	for _, value := range sha256.Sum256(bytes) {
		for i := 7; i >= 0; i-- {
			digest = append(digest, constant(uint32(value>>i&1)))
		}
	}
	return digest
}

func reversed(bits []bit) []bit {
	bits = slices.Clone(bits)
	slices.Reverse(bits)
	return bits
}

// compression is one call of SHA-256's compression function. The equations of its sums
// are far narrower than the field, so several share a constraint, side by side.
type compression struct {
	*builder
	operands, results sum
	width             int // of the equations that wait for a constraint
}

func (c *compression) run(state [8]word, block []bit) [8]word {
	var schedule [64]word
	for i := range 16 {
		schedule[i] = word(reversed(block[32*i:][:32]))
	}
	for i := 16; i < 64; i++ {
		s0, s1 := c.sigma(&schedule[i-15], 7, 18, -3), c.sigma(&schedule[i-2], 17, 19, -10)
		schedule[i] = c.add(&schedule[i-16], &s0, &schedule[i-7], &s1)
	}

	// as and es hold every value that the registers a and e take, so b, c, d and f, g, h
	// are their three values before. Each sum is put off until a round needs it. That
	// lets the last two take in the final addition.
	var as, es [4 + 63]word
	for i := range 4 {
		as[3-i], es[3-i] = state[i], state[4+i]
	}
	var sigma1, chosen, sigma0, major word
	sumE := func(round int, more ...*word) word {
		return c.add(append(more, &es[round], &sigma1, &chosen, &roundConstants[round], &schedule[round], &as[round])...)
	}
	var terms [2]word // sigma1 and chosen of the round before, which a's sum still needs
	sumA := func(round int, more ...*word) word {
		return c.add(append(more, &es[round], &terms[0], &terms[1], &roundConstants[round], &schedule[round], &sigma0, &major)...)
	}
	for round := range 64 {
		a, e := as[round:], es[round:]
		if round > 0 {
			e[3] = sumE(round - 1)
		}
		sigma1 = c.sigma(&e[3], 6, 11, 25)
		for i := range chosen {
			chosen[i] = c.choose(e[3][i], e[2][i], e[1][i])
		}
		if round > 0 {
			a[3] = sumA(round - 1)
		}
		sigma0 = c.sigma(&a[3], 2, 13, 22)
		for i := range major {
			major[i] = c.majority(a[3][i], a[2][i], a[1][i])
		}
		terms = [2]word{sigma1, chosen}
	}

	state[0] = sumA(63, &state[0])
	for i := 1; i < 4; i++ {
		state[i] = c.add(&state[i], &as[len(as)-i])
	}
	state[4] = sumE(63, &state[4])
	for i := 1; i < 4; i++ {
		state[4+i] = c.add(&state[4+i], &es[len(es)-i])
	}
	c.flush()
	return state
}

// sigma returns the exclusive or of three rotations to the right. A negative last amount
// stands for a shift.
func (c *compression) sigma(w *word, first, second, third int) (result word) {
	for i := range result {
		result[i] = c.xor(w[(i+first)&31], w[(i+second)&31])
	}
	for i := range result {
		if third > 0 {
			result[i] = c.xor(result[i], w[(i+third)&31])
		} else if i-third < 32 {
			result[i] = c.xor(result[i], w[i-third])
		}
	}
	return result
}

// add returns a sum modulo 2^32. It allocates the carries too, as many as operands could need.
func (c *compression) add(operands ...*word) (result word) {
	var total uint64
	var variables bit
	for _, w := range operands {
		for i, x := range w {
			total += uint64(x&1) << i
			variables |= x
		}
	}
	if variables.isConstant() {
		return constantWord(uint32(total))
	}
	var memory [35]bit
	sumBits := memory[:bits.Len64(uint64(len(operands))*math.MaxUint32)]
	for i := range sumBits {
		sumBits[i] = c.bit(uint32(total >> i & 1))
	}
	if c.rows != nil {
		if c.width+len(sumBits) >= capacity {
			c.flush()
		}
		for _, w := range operands {
			c.operands = c.operands.plusBits(c.width, w[:])
		}
		c.results, c.width = c.results.plusBits(c.width, sumBits), c.width+len(sumBits)
	}
	return word(sumBits)
}

func (c *compression) flush() {
	if c.width > 0 {
		c.rows.add(c.operands, of(one), c.results)
		c.operands, c.results, c.width = c.operands[:0], c.results[:0], 0
	}
}
