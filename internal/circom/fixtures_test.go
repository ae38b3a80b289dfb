package circom

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
)

func TestFixtures(t *testing.T) {
	for _, circuit := range fixture.Circuits() {
		t.Run(string(circuit), func(t *testing.T) {
			key := openKey(t, circuit.Key())
			witness, err := ReadWitness(circuit.Witness(), key)
			require.NoError(t, err)
			public := witness[1 : 1+key.Public]

			t.Run("snarkjs's proof verifies", func(t *testing.T) {
				assert.NoError(t, VerifyFiles(circuit.VerifyingKey(), circuit.Public(), circuit.Proof()))
			})
			t.Run("the key and witness give a valid proof", func(t *testing.T) {
				assert.NoError(t, groth16.Verify(key.VerifyingKey, public, prove(t, key, witness)))
			})
			t.Run("files are written as snarkjs writes them", func(t *testing.T) {
				proof, err := ReadProof(circuit.Proof(), key.Curve)
				require.NoError(t, err)
				assert.Equal(t, string(contents(t, circuit.Proof())), string(written(t, WriteProof, proof)))
				assert.JSONEq(t, string(contents(t, circuit.VerifyingKey())), string(written(t, WriteVerifyingKey, key.VerifyingKey)))
				assert.JSONEq(t, string(contents(t, circuit.Public())), string(written(t, WritePublic, public)))
				assert.Equal(t, contents(t, circuit.Witness()), witnessFile(t, key.Curve, witness))
			})
			t.Run("a written key reads back the same", func(t *testing.T) {
				again, err := parseKey(written(t, WriteKey, key))
				require.NoError(t, err)
				again.Backing = key.Backing
				assert.Equal(t, key, again)
			})
			t.Run("set-up gives snarkjs's matrices and a key that proves", func(t *testing.T) {
				cs, err := ReadR1CS(circuit.R1CS())
				require.NoError(t, err)
				ours, err := Setup(cs)
				require.NoError(t, err)
				require.NoError(t, ours.Validate())
				assert.Equal(t, key.Domain, ours.Domain)
				assert.Equal(t, key.MatrixA, ours.MatrixA)
				assert.Equal(t, key.MatrixB, ours.MatrixB)
				assert.NoError(t, groth16.Verify(ours.VerifyingKey, public, prove(t, ours, witness)))
			})
		})
	}
}
