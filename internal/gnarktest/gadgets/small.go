package gadgets

import (
	"math/big"
	"math/rand/v2"

	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/lookup/logderivlookup"
	"github.com/consensys/gnark/std/math/cmp"
	"github.com/consensys/gnark/std/rangecheck"

	"github.com/provegraph/provegraph/internal/gnarktest"
)

// gadget is a circuit over [gnarktest.Root]'s assignment.
type gadget struct {
	X frontend.Variable
	Y frontend.Variable `gnark:",public"`

	define *func(api frontend.API, x, y frontend.Variable) error // gnark compares circuits, and so no functions
}

func (g *gadget) Define(api frontend.API) error { return (*g.define)(api, g.X, g.Y) }

// New returns the circuit that define describes.
func New(define func(api frontend.API, x, y frontend.Variable) error) frontend.Circuit {
	return &gadget{define: &define}
}

// Small has circuits that hold for the roots below 8.
var Small = map[string]func() frontend.Circuit{
	"no commitment":   func() frontend.Circuit { return new(gnarktest.Square) },
	"two commitments": func() frontend.Circuit { return new(gnarktest.Committed) },
	"one constraint": func() frontend.Circuit {
		return New(func(api frontend.API, x, y frontend.Variable) error {
			api.AssertIsEqual(api.Add(x, y), api.Add(y, x))
			return nil
		})
	},
	"range checks": func() frontend.Circuit {
		return New(func(api frontend.API, x, y frontend.Variable) error {
			rangecheck.New(api).Check(x, 13)
			rangecheck.New(api).Check(y, 26)
			return nil
		})
	},
	"a private lookup table": func() frontend.Circuit {
		return New(func(api frontend.API, x, y frontend.Variable) error {
			table := logderivlookup.New(api)
			for i := range 8 {
				table.Insert(api.Mul(x, i))
			}
			api.AssertIsEqual(table.Lookup(x)[0], y)
			return nil
		})
	},
}

// Random applies random operations to the values so far. Some of them fail for some inputs.
func Random(seed uint64) frontend.Circuit {
	return New(func(api frontend.API, x, y frontend.Variable) error {
		random, values := rand.New(rand.NewPCG(seed, 0)), []frontend.Variable{x, y, api.Mul(x, y)}
		pick := func() frontend.Variable { return values[random.IntN(len(values))] }
		constant := func() frontend.Variable {
			return []frontend.Variable{1, 2, -1, -3, random.Uint64(), new(big.Int).Lsh(big.NewInt(5), 200)}[random.IntN(6)]
		}
		low := func(n int) frontend.Variable {
			return api.FromBinary(api.ToBinary(api.Add(pick(), api.Mul(x, x)))[:n]...)
		}
		table, total := logderivlookup.New(api), x
		for range 4 {
			table.Insert(api.Mul(pick(), constant()))
		}
		table.Lookup(low(2))
		for range 80 {
			var v frontend.Variable
			switch random.IntN(16) {
			case 0:
				v = api.Add(pick(), pick(), constant())
			case 1:
				v = api.Sub(api.Mul(pick(), constant()), pick())
			case 2, 3:
				v = api.Mul(pick(), pick())
			case 4:
				v = api.DivUnchecked(api.Mul(pick(), y), y) // 0 / 0 for some
			case 5:
				v = api.Inverse(api.Add(api.Mul(pick(), x), 77))
			case 6:
				v = api.Select(api.IsZero(pick()), pick(), pick())
			case 7:
				v = api.Xor(low(1), low(1))
			case 8:
				v = low(1 + random.IntN(70))
				rangecheck.New(api).Check(v, 70)
			case 9:
				table.Insert(pick())
				v = table.Lookup(low(2))[0]
			case 10:
				v = cmp.IsLess(api, low(9), low(9))
			case 11:
				api.Println("value", pick(), constant())
				continue
			case 12:
				if random.IntN(8) == 0 {
					api.AssertIsEqual(api.Mul(api.Sub(x, 1), api.Sub(x, 3), y, api.IsZero(api.Sub(x, 2))), 0)
				}
				continue
			default: // a long sum that is shared
				total = api.Add(total, api.Mul(api.Mul(total, total), constant()), api.Mul(pick(), x))
				v = total
			}
			values = append(values, v)
		}
		return nil
	})
}
