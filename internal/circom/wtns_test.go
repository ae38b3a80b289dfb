package circom

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
)

func TestWitnessReader(t *testing.T) {
	values := make([]curve.Scalar, 100_000) // enough to be read in parallel
	for i := range values {
		values[i] = curve.Scalar{uint64(i + 1)}
	}
	whole := witnessFile(t, curve.BN254, values)
	edit := func(change func(bodies)) []byte { return edited(t, wtnsFormat, save(t, whole), change) }
	with := func(i int, v curve.Scalar) []byte {
		changed := slices.Clone(values)
		changed[i] = v
		return witnessFile(t, curve.BN254, changed)
	}

	for source, open := range map[string]func(*testing.T, []byte) (*WitnessReader, error){
		"a file": func(t *testing.T, data []byte) (*WitnessReader, error) { return OpenWitness(save(t, data)) },
		"a stream": func(_ *testing.T, data []byte) (*WitnessReader, error) {
			return NewWitnessReader("stream", iotest.HalfReader(bytes.NewReader(data)))
		},
	} {
		read := func(t *testing.T, data []byte) ([]curve.Scalar, error) {
			w, err := open(t, data)
			if err != nil {
				return nil, err
			}
			defer func() { assert.NoError(t, w.Close()) }()
			got := make([]curve.Scalar, w.Len())
			return got, w.ReadValues(got)
		}
		for order, data := range map[string][]byte{
			"the header first":                         whole,
			"the values first, and an unknown section": edit(func(b bodies) { b[9] = []byte("x") }),
		} {
			t.Run(source+" may have "+order, func(t *testing.T) {
				got, err := read(t, data)
				require.NoError(t, err)
				assert.True(t, slices.Equal(values, got))
			})
		}
		for cause, data := range map[string][]byte{
			"cut short":                  whole[:len(whole)-1],
			"it is a proving key":        contents(t, fixture.Multiplier.Key()),
			"it is a JSON object":        []byte(`{"a": 31337}`),
			"no section 2 (values)":      edit(func(b bodies) { delete(b, wtnsValues) }),
			"no section 1 (header)":      edit(func(b bodies) { delete(b, wtnsHeader) }),
			"its 4000000000 values need": edit(func(b bodies) { le.PutUint32(b[wtnsHeader][36:], 4e9) }),
			"neither bn254":              edit(func(b bodies) { b[wtnsHeader][4]++ }),
			"value 99999 is outside":     with(99_999, fieldOf(curve.BN254).Modulus()),
			"not the constant 1":         with(0, curve.Scalar{31337}),
		} {
			t.Run(source+" is refused with "+cause, func(t *testing.T) {
				_, err := read(t, data)
				var input *groth16.InputError
				require.ErrorAs(t, err, &input)
				assert.ErrorContains(t, input.Err, cause)
				assert.NotContains(t, input.Err.Error(), "31337")
			})
		}
	}

	t.Run("a witness of another circuit is refused with both counts", func(t *testing.T) {
		key, path := openKey(t, fixture.Chain.Key()), fixture.Multiplier.Witness()
		_, err := ReadWitness(path, key)
		requireBadInput(t, err, path, fmt.Sprintf("has 4 values but the key has %d variables", key.Variables))
	})
	t.Run("a witness of another curve is refused with both curves", func(t *testing.T) {
		_, err := ReadWitness(fixture.ChainBLS.Witness(), openKey(t, fixture.Chain.Key()))
		requireBadInput(t, err, fixture.ChainBLS.Witness(), "for bls12-381 but the key is for bn254")
	})
}
