package gnark

import (
	"crypto/rand"
	"crypto/sha256"
	"math/big"
	"os"
	"testing"

	secp "github.com/consensys/gnark-crypto/ecc/secp256k1/ecdsa"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/algebra/emulated/sw_emulated"
	"github.com/consensys/gnark/std/hash/sha2"
	"github.com/consensys/gnark/std/lookup/logderivlookup"
	"github.com/consensys/gnark/std/math/emulated"
	"github.com/consensys/gnark/std/math/uints"
	"github.com/consensys/gnark/std/rangecheck"
	"github.com/consensys/gnark/std/signature/ecdsa"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/groth16"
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
				newRig(t, onCPU, gnarktest.New(t, c, circuit())).proveAll(t, roots(4)...)
			})
		}
	}
	for _, c := range curves {
		t.Run("proves emulated arithmetic on "+c.String(), func(t *testing.T) {
			x, y := emulated.ValueOf[emulated.Secp256k1Fp](gnarktest.Secret), emulated.ValueOf[emulated.Secp256k1Fp](gnarktest.Secret*gnarktest.Secret)
			newRig(t, onCPU, gnarktest.New(t, c, new(emulatedSquare))).proveAll(t, &emulatedSquare{x, y})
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

type preimage struct {
	Message [3]uints.U8
	Digest  [32]uints.U8 `gnark:",public"`
}

func (c *preimage) Define(api frontend.API) error {
	h, err := sha2.New(api)
	if err != nil {
		return err
	}
	h.Write(c.Message[:])
	for i, b := range h.Sum() {
		api.AssertIsEqual(b.Val, c.Digest[i].Val)
	}
	return nil
}

type signed struct {
	Signature ecdsa.Signature[emulated.Secp256k1Fr]
	Digest    emulated.Element[emulated.Secp256k1Fr] `gnark:",public"`
	Key       ecdsa.PublicKey[emulated.Secp256k1Fp, emulated.Secp256k1Fr]
}

func (c *signed) Define(api frontend.API) error {
	c.Key.Verify(api, sw_emulated.GetSecp256k1Params(), &c.Digest, &c.Signature)
	return nil
}

func TestLargeGadgets(t *testing.T) {
	if os.Getenv("PROVEGRAPH_TEST_SLOW") == "" {
		t.Skip("their set-up is slow: set PROVEGRAPH_TEST_SLOW")
	}
	digest := sha256.Sum256([]byte("abc"))
	t.Run("proves SHA-256", func(t *testing.T) {
		assignment := &preimage{[3]uints.U8(uints.NewU8Array([]byte("abc"))), [32]uints.U8(uints.NewU8Array(digest[:]))}
		newRig(t, onCPU, gnarktest.New(t, groth16.BN254, new(preimage))).proveAll(t, assignment)
	})
	t.Run("proves emulated ECDSA", func(t *testing.T) {
		key, err := secp.GenerateKey(rand.Reader)
		require.NoError(t, err)
		signature, err := key.Sign(digest[:], nil)
		require.NoError(t, err)
		scalar, coordinate := emulated.ValueOf[emulated.Secp256k1Fr], emulated.ValueOf[emulated.Secp256k1Fp]
		assignment := &signed{Digest: scalar(secp.HashToInt(digest[:]))}
		assignment.Signature.R, assignment.Signature.S = scalar(new(big.Int).SetBytes(signature[:32])), scalar(new(big.Int).SetBytes(signature[32:]))
		assignment.Key.X, assignment.Key.Y = coordinate(key.PublicKey.A.X), coordinate(key.PublicKey.A.Y)
		newRig(t, onCPU, gnarktest.New(t, groth16.BN254, new(signed))).proveAll(t, assignment)
	})
}
