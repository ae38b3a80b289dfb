// Package gadgets has circuits from gnark's standard library, for the tests of both proof systems.
package gadgets

import (
	"crypto/rand"
	"crypto/sha256"
	"math/big"
	"testing"

	"github.com/consensys/gnark/backend"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/curve"

	secp "github.com/consensys/gnark-crypto/ecc/secp256k1/ecdsa"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/algebra/emulated/sw_bn254"
	"github.com/consensys/gnark/std/algebra/emulated/sw_emulated"
	"github.com/consensys/gnark/std/hash/sha2"
	"github.com/consensys/gnark/std/math/emulated"
	"github.com/consensys/gnark/std/math/uints"
	"github.com/consensys/gnark/std/rangecheck"
	recursion "github.com/consensys/gnark/std/recursion/groth16"
	"github.com/consensys/gnark/std/signature/ecdsa"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/gnarktest"
)

// Large lists the large gadgets.
var Large = map[string]Gadget{"SHA-256": SHA256, "ECDSA": ECDSA, "verifier": Verifier}

// A Gadget returns a circuit of gnark's standard library, and a good assignment.
type Gadget func(testing.TB) (circuit, assignment frontend.Circuit)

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

// SHA256 hashes one block.
func SHA256(testing.TB) (_, _ frontend.Circuit) {
	digest := sha256.Sum256([]byte("abc"))
	return new(preimage), &preimage{[3]uints.U8(uints.NewU8Array([]byte("abc"))), [32]uints.U8(uints.NewU8Array(digest[:]))}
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

// ECDSA checks a signature on secp256k1, in emulated fields.
func ECDSA(t testing.TB) (_, _ frontend.Circuit) {
	digest := sha256.Sum256([]byte("abc"))
	key, err := secp.GenerateKey(rand.Reader)
	require.NoError(t, err)
	signature, err := key.Sign(digest[:], nil)
	require.NoError(t, err)
	scalar, coordinate := emulated.ValueOf[emulated.Secp256k1Fr], emulated.ValueOf[emulated.Secp256k1Fp]
	assignment := &signed{Digest: scalar(secp.HashToInt(digest[:]))}
	assignment.Signature.R, assignment.Signature.S = scalar(new(big.Int).SetBytes(signature[:32])), scalar(new(big.Int).SetBytes(signature[32:]))
	assignment.Key.X, assignment.Key.Y = coordinate(key.PublicKey.A.X), coordinate(key.PublicKey.A.Y)
	return new(signed), assignment
}

// verifier is gnark's verifier as a circuit.
type verifier struct {
	Proof  recursion.Proof[sw_bn254.G1Affine, sw_bn254.G2Affine]
	Key    recursion.VerifyingKey[sw_bn254.G1Affine, sw_bn254.G2Affine, sw_bn254.GTEl]
	Public recursion.Witness[sw_bn254.ScalarField]
}

func (c *verifier) Define(api frontend.API) error {
	v, err := recursion.NewVerifier[sw_bn254.ScalarField, sw_bn254.G1Affine, sw_bn254.G2Affine, sw_bn254.GTEl](api)
	if err != nil {
		return err
	}
	return v.AssertProof(c.Key, c.Proof, c.Public)
}

// Verifier checks a Groth16 proof that has a commitment.
func Verifier(t testing.TB) (_, _ frontend.Circuit) { return VerifierOf(t, gnarkgroth16.Prove) }

// A Prover is like gnark's Prove.
type Prover = func(constraint.ConstraintSystem, gnarkgroth16.ProvingKey, witness.Witness, ...backend.ProverOption) (gnarkgroth16.Proof, error)

// VerifierOf is [Verifier] for a proof from any prover.
func VerifierOf(t testing.TB, prove Prover) (_, _ frontend.Circuit) {
	s := gnarktest.New(t, curve.BN254, New(func(api frontend.API, x, y frontend.Variable) error {
		rangecheck.New(api).Check(x, 8)
		api.AssertIsEqual(api.Mul(x, x), y)
		return nil
	}))
	w, field := s.Witness(t, gnarktest.Root(7)), s.Curve.Modulus()
	proof, err := prove(s.System, s.PK, w, recursion.GetNativeProverOptions(field, field))
	require.NoError(t, err)

	var values verifier
	values.Proof, err = recursion.ValueOfProof[sw_bn254.G1Affine, sw_bn254.G2Affine](proof)
	require.NoError(t, err)
	values.Key, err = recursion.ValueOfVerifyingKey[sw_bn254.G1Affine, sw_bn254.G2Affine, sw_bn254.GTEl](s.VK)
	require.NoError(t, err)
	values.Public, err = recursion.ValueOfWitness[sw_bn254.ScalarField](w)
	require.NoError(t, err)
	return &verifier{
		recursion.PlaceholderProof[sw_bn254.G1Affine, sw_bn254.G2Affine](s.System),
		recursion.PlaceholderVerifyingKey[sw_bn254.G1Affine, sw_bn254.G2Affine, sw_bn254.GTEl](s.System),
		recursion.PlaceholderWitness[sw_bn254.ScalarField](s.System),
	}, &values
}
