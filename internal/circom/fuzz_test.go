package circom

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/fixture"
)

// Each target checks that whatever a parser accepts can be used.

func seed(f *testing.F, files ...func(fixture.Circuit) string) {
	for _, circuit := range []fixture.Circuit{fixture.Multiplier, fixture.Linear, fixture.NoPublic} {
		for _, file := range files {
			data := contents(f, file(circuit))
			f.Add(data)
			f.Add(data[:len(data)/2])
		}
	}
}

func FuzzKey(f *testing.F) {
	seed(f, fixture.Circuit.Key)
	f.Fuzz(func(t *testing.T, data []byte) {
		if key, err := parseKey(data); err == nil {
			again, err := parseKey(written(t, WriteKey, key))
			require.NoError(t, err)
			require.Equal(t, key, again)
		}
	})
}

func FuzzWitness(f *testing.F) {
	seed(f, fixture.Circuit.Witness)
	f.Fuzz(func(t *testing.T, data []byte) {
		read := func(size int64) []curve.Scalar {
			w := &WitnessReader{}
			if w.readHeader(bytes.NewReader(data), size) != nil || size < 0 && w.Len() > len(data) {
				return nil
			}
			values := make([]curve.Scalar, w.Len())
			if w.ReadValues(values) != nil {
				return nil
			}
			require.True(t, bytes.Contains(data, arith.Bytes(values)))
			return values
		}
		require.Equal(t, read(int64(len(data))), read(-1), "a file and a stream differ")
	})
}

func FuzzR1CS(f *testing.F) {
	seed(f, fixture.Circuit.R1CS)
	f.Fuzz(func(t *testing.T, data []byte) {
		if cs, err := parseR1CS(data); err == nil {
			key, err := Setup(cs)
			require.NoError(t, err)
			require.NoError(t, key.Validate())
		}
	})
}

func FuzzJSON(f *testing.F) {
	seed(f, fixture.Circuit.Proof, fixture.Circuit.Public, fixture.Circuit.VerifyingKey)
	f.Fuzz(func(t *testing.T, text []byte) {
		if proof, err := parseProof(text, curve.BN254); err == nil {
			again, err := parseProof(written(t, WriteProof, proof), curve.BN254)
			require.NoError(t, err)
			require.Equal(t, proof, again)
		}
		if public, err := parsePublic(text, curve.BN254, 1); err == nil {
			again, err := parsePublic(written(t, WritePublic, public), curve.BN254, 1)
			require.NoError(t, err)
			require.Equal(t, public, again)
		}
		if vk, err := ParseVerifyingKey(text); err == nil {
			again, err := ParseVerifyingKey(written(t, WriteVerifyingKey, vk))
			require.NoError(t, err)
			require.Equal(t, vk, again)
		}
	})
}
