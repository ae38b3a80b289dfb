package gnarktest

import (
	"testing"

	"github.com/consensys/gnark/backend"
	"github.com/consensys/gnark/backend/plonk"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/scs"
	"github.com/consensys/gnark/test/unsafekzg"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
)

// Plonk is [Setup] for PLONK.
type Plonk struct {
	Curve  curve.Curve
	System constraint.ConstraintSystem
	PK     plonk.ProvingKey
	VK     plonk.VerifyingKey
}

// NewPlonk compiles a circuit, and has gnark make its keys.
func NewPlonk(t testing.TB, c curve.Curve, circuit frontend.Circuit) Plonk {
	t.Helper()
	system, err := frontend.Compile(c.Modulus(), scs.NewBuilder, circuit, frontend.IgnoreUnconstrainedInputs())
	require.NoError(t, err)
	powers, lagrange, err := unsafekzg.NewSRS(system)
	require.NoError(t, err)
	pk, vk, err := plonk.Setup(system, powers, lagrange)
	require.NoError(t, err)
	return Plonk{c, system, pk, vk}
}

// Witness returns an assignment's full witness.
func (s Plonk) Witness(t testing.TB, assignment frontend.Circuit) witness.Witness {
	t.Helper()
	return Setup{Curve: s.Curve}.Witness(t, assignment)
}

// Verify returns what gnark's verifier says of a proof of a full witness.
func (s Plonk) Verify(proof plonk.Proof, full witness.Witness, options ...backend.VerifierOption) error {
	public, err := full.Public()
	if err != nil {
		return err
	}
	return plonk.Verify(proof, s.VK, public, options...)
}
