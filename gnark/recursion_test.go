package gnark

import (
	"os"
	"testing"

	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/algebra/emulated/sw_bn254"
	"github.com/consensys/gnark/std/rangecheck"
	recursion "github.com/consensys/gnark/std/recursion/groth16"
	"github.com/consensys/gnark/test"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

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

func TestRecursiveVerifierAcceptsAProof(t *testing.T) {
	if os.Getenv("PROVEGRAPH_TEST_SLOW") == "" {
		t.Skip("an emulated pairing is slow: set PROVEGRAPH_TEST_SLOW")
	}
	s := gnarktest.New(t, groth16.BN254, newGadget(func(api frontend.API, x, y frontend.Variable) error {
		rangecheck.New(api).Check(x, 8)
		api.AssertIsEqual(api.Mul(x, x), y)
		return nil
	}))
	w, field := s.Witness(t, gnarktest.Root(7)), s.Curve.Modulus()
	proof, err := Prove(s.System, s.PK, w, recursion.GetNativeProverOptions(field, field))
	require.NoError(t, err)

	var values verifier
	values.Proof, err = recursion.ValueOfProof[sw_bn254.G1Affine, sw_bn254.G2Affine](proof)
	require.NoError(t, err)
	values.Key, err = recursion.ValueOfVerifyingKey[sw_bn254.G1Affine, sw_bn254.G2Affine, sw_bn254.GTEl](s.VK)
	require.NoError(t, err)
	values.Public, err = recursion.ValueOfWitness[sw_bn254.ScalarField](w)
	require.NoError(t, err)
	require.NoError(t, test.IsSolved(&verifier{
		recursion.PlaceholderProof[sw_bn254.G1Affine, sw_bn254.G2Affine](s.System),
		recursion.PlaceholderVerifyingKey[sw_bn254.G1Affine, sw_bn254.G2Affine, sw_bn254.GTEl](s.System),
		recursion.PlaceholderWitness[sw_bn254.ScalarField](s.System),
	}, &values, field))
}
