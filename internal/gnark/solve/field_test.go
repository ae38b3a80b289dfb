package solve

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// edgeValues has numbers around 0, r and the powers of two, and random ones of every length.
func edgeValues(c curve.Curve, random *rand.Rand) (values []scalar) {
	for bits := range uint(256) {
		noise := scalar{random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()}.Big()
		power := new(big.Int).Lsh(bigOne, bits)
		for _, v := range []*big.Int{power, new(big.Int).Sub(power, bigOne), noise.Rsh(noise, bits)} {
			values = append(values, c.ScalarFromBig(v), c.ScalarFromBig(new(big.Int).Neg(v)))
		}
	}
	return values
}

func TestProductsEqualThoseOfBigNumbers(t *testing.T) {
	for _, c := range curve.All() {
		f, values := newField(arith.ID(c).Fr()), edgeValues(c, rand.New(rand.NewPCG(1, 2)))
		for i, x := range values {
			for j := i % 7; j < len(values); j += 7 {
				var got scalar
				if f.mul(&got, &x, &values[j]); got != c.ScalarFromBig(new(big.Int).Mul(x.Big(), values[j].Big())) {
					require.Failf(t, "a wrong product", "%v * %v on %v", x.Big(), values[j].Big(), c)
				}
			}
		}
	}
}

func TestSumsEqualThoseOfBigNumbers(t *testing.T) {
	for _, c := range curve.All() {
		random := rand.New(rand.NewPCG(3, 4))
		p, f := new(Program), newField(arith.ID(c).Fr())
		wires := append([]scalar{{1}}, edgeValues(c, random)...)
		factors := append([]scalar{{0}, {1}}, wires...)
		for _, k := range factors {
			p.coefficients = append(p.coefficients, f.coefficient(f.ToMontgomery(k)))
		}
		w := &worker{run: &run{Program: p, field: f, Job: Job{Wires: wires}}}
		for range 20_000 {
			want, choices, signs := new(big.Int), []int{3, len(factors)}[random.IntN(2)], random.IntN(3)
			p.terms = p.terms[:0]
			for range []int{0, 1, 1, 2, 3, 100}[random.IntN(6)] {
				term := term{uint32(random.IntN(choices)), uint32(random.IntN(len(wires)) * min(random.IntN(5), 1))}
				product := new(big.Int).Mul(factors[term.coefficient].Big(), wires[term.wire].Big())
				if signs == 1 || signs == 2 && random.IntN(2) == 0 {
					term.coefficient |= negated
					product.Neg(product)
				}
				p.terms = append(p.terms, term)
				want.Add(want, product)
			}
			p.sums = []uint32{0, uint32(len(p.terms))}
			w.evaluate(&w.a, 0)
			require.Equal(t, c.ScalarFromBig(want).Big(), w.a.Big(), "%v on %v", p.terms, c)
		}
	}
}
