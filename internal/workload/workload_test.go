package workload

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/stages"
)

func TestPoRepHasFilecoinsShape(t *testing.T) {
	p, err := NewPoRep(1)
	require.NoError(t, err)
	counts := func(s Shape) []int {
		return []int{s.Constraints, s.Inputs, s.Aux, s.PointsA, s.PointsB, s.NonZerosA, s.NonZerosB, s.NonZerosC}
	}
	require.InEpsilonSlice(t, counts(Filecoin), counts(p.Shape()), 0.01)
	require.Equal(t, 27, p.logSize())
}

func shares(witness []groth16.Scalar) (ones, full float64) {
	for _, x := range witness {
		if x == (groth16.Scalar{1}) {
			ones++
		} else if x[3] != 0 {
			full++
		}
	}
	return ones / float64(len(witness)), full / float64(len(witness))
}

func TestPoRepWitnessIsMostlyBits(t *testing.T) {
	p, err := NewPoRep(1.0 / 1024)
	require.NoError(t, err)
	n := p.Variables()
	v := stages.Values{Witness: make([]groth16.Scalar, n), A: make([]groth16.Scalar, n), B: make([]groth16.Scalar, n)}
	require.NoError(t, Synthesis{PoRep: p, Seed: 5}.Synthesize(t.Context(), nil, v))
	ones, full := shares(v.Witness[Filecoin.Inputs:])
	require.InDelta(t, 0.495, ones, 0.01)
	require.InDelta(t, 0.01, full, 0.0005)
}

func TestCircuitIsSatisfiedAndHasItsShareOfBits(t *testing.T) {
	for _, boolean := range []float64{0, 0.6, 1} {
		c, err := NewCircuit(groth16.BN254, 12, boolean)
		require.NoError(t, err)
		fr, witness := arith.BN254.Fr(), make([]groth16.Scalar, c.System.Variables)
		c.Witness(witness, 3)
		var sides [3][]groth16.Scalar
		for i, m := range []groth16.Matrix{c.System.A, c.System.B, c.System.C} {
			sides[i] = make([]groth16.Scalar, m.Rows())
			fr.MatrixVector(sides[i], m.Offsets, m.Columns, m.Values, witness)
		}
		fr.MulVector(sides[0], sides[0], sides[1])
		require.Equal(t, sides[2], sides[0])
		_, full := shares(witness)
		require.InDelta(t, 1-boolean, full, 0.03)
	}
}
