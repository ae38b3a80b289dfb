package poseidon

import (
	"testing"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/stretchr/testify/require"
)

func TestManyTracesEqualSingleOnes(t *testing.T) {
	for _, arity := range []int{2, 8, 11} {
		for _, count := range []int{1, 8, 19} {
			h, inputs := OfArity(arity), make([]fr.Element, arity*count)
			for i := 1; i < len(inputs); i++ {
				inputs[i].SetInt64(int64(-i)).Inverse(&inputs[i])
			}
			got, want := make([]fr.Element, count*h.TraceLen()), make([]fr.Element, count*h.TraceLen())
			h.TraceAll(got, inputs)
			for i := range count {
				h.Trace(want[i*h.TraceLen():], inputs[i*arity:])
			}
			require.Equal(t, want, got)
		}
	}
}

func BenchmarkTraces(b *testing.B) {
	const count = 40
	h, inputs := Eight(), make([]fr.Element, 8*count)
	traces := make([]fr.Element, count*h.TraceLen())
	b.Run("one by one", func(b *testing.B) {
		for b.Loop() {
			for i := range count {
				h.Trace(traces[i*h.TraceLen():], inputs[8*i:])
			}
		}
	})
	b.Run("together", func(b *testing.B) {
		for b.Loop() {
			h.TraceAll(traces, inputs)
		}
	})
}
