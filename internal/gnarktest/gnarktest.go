// Package gnarktest has small gnark circuits, set up for tests.
package gnarktest

import (
	"testing"

	"github.com/consensys/gnark/backend"
	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
)

// Secret is a private value that no error, log or span may show.
const Secret = 918273645

// Square proves knowledge of a square root.
type Square struct {
	X frontend.Variable
	Y frontend.Variable `gnark:",public"`
}

// Define implements [frontend.Circuit].
func (c *Square) Define(api frontend.API) error {
	api.AssertIsEqual(api.Mul(c.X, c.X), c.Y)
	return nil
}

// Committed is [Square] with two commitments. The second covers the first, a
// public value and private ones.
type Committed Square

// Define implements [frontend.Circuit].
func (c *Committed) Define(api frontend.API) error {
	square := api.Mul(c.X, c.X)
	api.AssertIsEqual(square, c.Y)
	first, err := api.(frontend.Committer).Commit(c.X, square, api.IsZero(c.X), api.IsZero(api.Sub(square, c.Y)))
	if err != nil {
		return err
	}
	second, err := api.(frontend.Committer).Commit(first, c.Y, api.Mul(first, c.X))
	api.AssertIsDifferent(first, second)
	return err
}

// Root returns the assignment of either circuit for x.
func Root(x int64) *Square { return &Square{X: x, Y: x * x} }

// Setup is a compiled circuit with its keys.
type Setup struct {
	Curve  curve.Curve
	System constraint.ConstraintSystem
	PK     gnark.ProvingKey
	VK     gnark.VerifyingKey
}

// New compiles a circuit and makes its keys.
func New(t testing.TB, c curve.Curve, circuit frontend.Circuit) Setup {
	t.Helper()
	system, err := frontend.Compile(c.Modulus(), r1cs.NewBuilder, circuit)
	require.NoError(t, err)
	pk, vk, err := gnark.Setup(system)
	require.NoError(t, err)
	return Setup{c, system, pk, vk}
}

// Witness returns an assignment's full witness.
func (s Setup) Witness(t testing.TB, assignment frontend.Circuit) witness.Witness {
	t.Helper()
	w, err := frontend.NewWitness(assignment, s.Curve.Modulus())
	require.NoError(t, err)
	return w
}

// Verify returns what gnark's verifier says of a proof of a full witness.
func (s Setup) Verify(proof gnark.Proof, full witness.Witness, options ...backend.VerifierOption) error {
	public, err := full.Public()
	if err != nil {
		return err
	}
	return gnark.Verify(proof, s.VK, public, options...)
}
