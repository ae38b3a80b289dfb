package circom

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
)

// squares returns a circuit whose one public signal no constraint uses, and
// whose private variables are each the square of the one before.
func squares(c curve.Curve, rows int) (*ConstraintSystem, []curve.Scalar) {
	cs := &ConstraintSystem{Curve: c, Variables: rows + 3, Public: 1}
	one, fr := Coefficient(c, curve.Scalar{1}), fieldOf(c)
	for i, m := range cs.matrices() {
		m.Offsets = []uint32{0}
		for row := range uint32(rows) {
			m.Offsets, m.Columns, m.Values = append(m.Offsets, row+1), append(m.Columns, row+2+uint32(i/2)), append(m.Values, one)
		}
	}
	witness := []curve.Scalar{{1}, {42}, {3}}
	for row := range rows {
		witness = append(witness, fr.Mul(witness[row+2], fr.ToMontgomery(witness[row+2])))
	}
	return cs, witness
}

func TestSetup(t *testing.T) {
	for _, c := range curve.All() {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			cs, witness := squares(c, 100)
			key, err := Setup(cs)
			require.NoError(t, err)

			t.Run("binds a public signal that no constraint uses", func(t *testing.T) {
				proof := prove(t, key, witness)
				require.NoError(t, groth16.Verify(key.VerifyingKey, []curve.Scalar{{42}}, proof))
				assert.ErrorIs(t, groth16.Verify(key.VerifyingKey, []curve.Scalar{{43}}, proof), groth16.ErrInvalidProof)
			})
			t.Run("gives no proof of a false statement", func(t *testing.T) {
				wrong := append(witness[:len(witness)-1:len(witness)-1], curve.Scalar{5})
				assert.ErrorIs(t, groth16.Verify(key.VerifyingKey, wrong[1:2], prove(t, key, wrong)), groth16.ErrInvalidProof)
			})
			t.Run("leaves the circuit alone and draws new secrets", func(t *testing.T) {
				fresh, _ := squares(c, 100)
				assert.Equal(t, fresh, cs)
				other, err := Setup(cs)
				require.NoError(t, err)
				assert.NotEqual(t, key.Delta1, other.Delta1)
			})
			t.Run("gives a key that snarkjs proves and verifies with", func(t *testing.T) {
				dir := t.TempDir()
				proof, public := filepath.Join(dir, "proof.json"), filepath.Join(dir, "public.json")
				vk := save(t, written(t, WriteVerifyingKey, key.VerifyingKey))
				fixture.Snarkjs(t, "groth16", "prove", save(t, written(t, WriteKey, key)), save(t, witnessFile(t, c, witness)), proof, public)
				assert.NoError(t, VerifyFiles(vk, public, proof))
				fixture.SnarkjsVerify(t, vk, public, save(t, written(t, WriteProof, prove(t, key, witness))))
			})
		})
	}
	t.Run("refuses matrices of different heights", func(t *testing.T) {
		cs, _ := squares(curve.BN254, 3)
		cs.C.Offsets = append(cs.C.Offsets, 3)
		_, err := Setup(cs)
		assert.ErrorContains(t, err, "matrix C has 4 rows but matrix A has 3")
	})
}

func TestReadR1CS(t *testing.T) {
	edit := func(change func(bodies)) []byte { return edited(t, r1csFormat, fixture.Multiplier.R1CS(), change) }
	set := func(id uint32, offset int, v uint32) []byte {
		return edit(func(b bodies) { le.PutUint32(b[id][offset:], v) })
	}
	t.Run("takes empty lists of custom gates", func(t *testing.T) {
		cs, err := ReadR1CS(save(t, edit(func(b bodies) { b[r1csGates], b[r1csGateUses] = make([]byte, 4), make([]byte, 4) })))
		require.NoError(t, err)
		assert.Equal(t, []int{4, 1, 1}, []int{cs.Variables, cs.Public, cs.A.Rows()})
	})
	for cause, data := range map[string][]byte{
		"custom gates":             edit(func(b bodies) { b[r1csGates] = appendUint32s(nil, 1) }),
		"it is a proving key":      contents(t, fixture.Multiplier.Key()),
		"4000000000 variables":     set(r1csHeader, 36, 4e9),
		"9 public signals among 4": set(r1csHeader, 40, 9),
		"not hold the 4000000000":  set(r1csHeader, 60, 4e9),
		"not hold the 1":           set(r1csConstraints, 0, 4e9),
		"variable 9":               set(r1csConstraints, 4, 9),
		"a coefficient is outside": set(r1csConstraints, 36, 4e9),
	} {
		t.Run("says "+cause, func(t *testing.T) {
			path := save(t, data)
			_, err := ReadR1CS(path)
			requireBadInput(t, err, path, cause)
		})
	}
}

func BenchmarkSetup(b *testing.B) {
	cs, _ := squares(curve.BN254, 1<<22-2)
	for b.Loop() {
		_, err := Setup(cs)
		require.NoError(b, err)
	}
}

func BenchmarkParseCoefficients(b *testing.B) {
	cs, _ := squares(curve.BN254, 1<<22)
	body := sectionBody(b, coefficientSection(&cs.A, &cs.B))
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		_, _, err := parseCoefficients(body, 1<<22)
		require.NoError(b, err)
	}
}
