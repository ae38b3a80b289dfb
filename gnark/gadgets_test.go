package gnark

import (
	"testing"

	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/lookup/logderivlookup"
	"github.com/consensys/gnark/std/math/emulated"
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

func newGadget(define func(api frontend.API, x, y frontend.Variable) error) *gadget {
	return &gadget{define: &define}
}

func TestGadgets(t *testing.T) {
	for name, circuit := range map[string]func() frontend.Circuit{
		"no commitment":   func() frontend.Circuit { return new(gnarktest.Square) },
		"two commitments": func() frontend.Circuit { return new(gnarktest.Committed) },
		"one constraint": func() frontend.Circuit {
			return newGadget(func(api frontend.API, x, y frontend.Variable) error {
				api.AssertIsEqual(api.Add(x, y), api.Add(y, x))
				return nil
			})
		},
		"range checks": func() frontend.Circuit {
			return newGadget(func(api frontend.API, x, y frontend.Variable) error {
				rangecheck.New(api).Check(x, 13)
				rangecheck.New(api).Check(y, 26)
				return nil
			})
		},
		"a private lookup table": func() frontend.Circuit {
			return newGadget(func(api frontend.API, x, y frontend.Variable) error {
				table := logderivlookup.New(api)
				for i := range 8 {
					table.Insert(api.Mul(x, i))
				}
				api.AssertIsEqual(table.Lookup(x)[0], y)
				return nil
			})
		},
	} {
		for _, c := range curves {
			t.Run("proves "+name+" concurrently on "+c.String(), func(t *testing.T) {
				newRig(t, onAnyDevice(), gnarktest.New(t, c, circuit())).proveAll(t, roots(4)...)
			})
		}
	}
	for _, c := range curves {
		t.Run("proves emulated arithmetic on "+c.String(), func(t *testing.T) {
			x, y := emulated.ValueOf[emulated.Secp256k1Fp](gnarktest.Secret), emulated.ValueOf[emulated.Secp256k1Fp](gnarktest.Secret*gnarktest.Secret)
			newRig(t, onAnyDevice(), gnarktest.New(t, c, new(emulatedSquare))).proveAll(t, &emulatedSquare{x, y})
		})
	}
}

type emulatedSquare struct {
	X, Y emulated.Element[emulated.Secp256k1Fp]
}

func (c *emulatedSquare) Define(api frontend.API) error {
	f, err := emulated.NewField[emulated.Secp256k1Fp](api)
	if err == nil {
		f.AssertIsEqual(f.Mul(&c.X, &c.X), &c.Y)
	}
	return err
}
