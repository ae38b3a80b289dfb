package gnark

import (
	"context"
	"testing"

	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/consensys/gnark/std/rangecheck"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

// longSquare has enough wires for several cores.
type longSquare gnarktest.Square

func (c *longSquare) Define(api frontend.API) error {
	rangecheck.New(api).Check(c.X, 16)
	power := c.X
	for i := range 5000 {
		power = api.Mul(api.Add(power, i), c.X)
	}
	api.AssertIsDifferent(power, c.Y)
	return (*gnarktest.Square)(c).Define(api)
}

func TestSetup(t *testing.T) {
	prover, err := Open(Options{Config: onAnyDevice()})
	require.NoError(t, err)
	defer func() { require.NoError(t, prover.Close()) }()
	for _, c := range curves {
		for _, circuit := range []frontend.Circuit{new(gnarktest.Square), new(gnarktest.Committed), new(longSquare)} {
			s := gnarktest.Setup{Curve: c}
			s.System, err = frontend.Compile(c.Modulus(), r1cs.NewBuilder, circuit)
			require.NoError(t, err)
			s.PK, s.VK, err = prover.Setup(t.Context(), s.System)
			require.NoError(t, err)
			w := s.Witness(t, gnarktest.Root(3))
			proof, err := gnarkgroth16.Prove(s.System, s.PK, w)
			require.NoError(t, err)
			require.NoError(t, s.Verify(proof, w))
			require.Error(t, s.Verify(proof, s.Witness(t, gnarktest.Root(4))))
			view, err := gnarkview.VerifyingKeyOf(s.VK)
			require.NoError(t, err)
			require.Contains(t, view.Warning(), "for development only")
		}
	}

	s := gnarktest.New(t, curves[0], new(gnarktest.Committed))
	t.Run("draws new secrets, for a key that this package proves with", func(t *testing.T) {
		_, first, err := Setup(s.System)
		require.NoError(t, err)
		s.PK, s.VK, err = Setup(s.System)
		require.NoError(t, err)
		require.NotEqual(t, first, s.VK)
		newRig(t, onCPU, s).proveAll(t, gnarktest.Root(3))
	})
	t.Run("stops when it is cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, _, err := prover.Setup(ctx, s.System)
		require.ErrorIs(t, err, context.Canceled)
	})
}
