package gnark

import (
	"testing"

	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/math/emulated"

	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/gnarktest/gadgets"
)

func TestGadgets(t *testing.T) {
	for name, circuit := range gadgets.Small {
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
