package workload

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

func TestCircuitIsSatisfiedAndHasItsShareOfBits(t *testing.T) {
	for _, boolean := range []float64{0, 0.6, 1} {
		c, err := NewCircuit(curve.BN254, 12, boolean)
		require.NoError(t, err)
		fr, witness := arith.BN254.Fr(), make([]curve.Scalar, c.System.Variables)
		c.Witness(witness, 3)
		var sides [3][]curve.Scalar
		for i, m := range []curve.Matrix{c.System.A, c.System.B, c.System.C} {
			sides[i] = make([]curve.Scalar, m.Rows())
			fr.MatrixVector(sides[i], m.Offsets, m.Columns, m.Values, witness)
		}
		fr.MulVector(sides[0], sides[0], sides[1])
		require.Equal(t, sides[2], sides[0])
		full := slices.DeleteFunc(slices.Clone(witness), func(x curve.Scalar) bool { return x[3] == 0 })
		require.InDelta(t, 1-boolean, float64(len(full))/float64(len(witness)), 0.03)
	}
}
