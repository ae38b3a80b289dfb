//go:build linux

package prepared_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/prepared"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

// withTerm returns the matrix with one more term in a row.
func withTerm(c curve.Curve, m curve.Matrix, row, variable int) *curve.Matrix {
	at := int(m.Offsets[row])
	m.Columns = slices.Insert(slices.Clone(m.Columns), at, uint32(variable))
	m.Values = slices.Insert(slices.Clone(m.Values), at, circom.Coefficient(c, curve.Scalar{5}))
	m.Offsets = slices.Clone(m.Offsets)
	for i := row + 1; i < len(m.Offsets); i++ {
		m.Offsets[i]++
	}
	return &m
}

// polynomials multiplies two polynomials as big integers' circuits do, by their values at five
// points, and then has a linear constraint. No wire is in only one row.
func polynomials(c curve.Curve) *circom.ConstraintSystem {
	cs := &circom.ConstraintSystem{Curve: c, Variables: 12, Public: 1}
	for side, m := range []*curve.Matrix{&cs.A, &cs.B, &cs.C} {
		m.Offsets = []uint32{0}
		for x := uint64(1); x <= 6; x++ {
			count := []int{3, 3, 5}[side]
			if x == 6 && side < 2 {
				count = 0
			}
			for i, power := 0, uint64(1); i < count; i, power = i+1, power*x {
				m.Columns, m.Values = append(m.Columns, uint32(1+3*side+i)), append(m.Values, circom.Coefficient(c, curve.Scalar{power}))
			}
			m.Offsets = append(m.Offsets, uint32(len(m.Columns)))
		}
	}
	return cs
}

func TestAnyWrongTermOfCIsFound(t *testing.T) {
	backend := open(t, false).Backend()
	chain, _ := circuit(curve.BN254, 7)
	for _, cs := range []*circom.ConstraintSystem{chain, polynomials(curve.BN254)} {
		var file bytes.Buffer
		require.NoError(t, circom.WriteKey(&file, must(circom.Setup(cs))))
		key := must(circom.ParseKey("", file.Bytes()))
		key.MatrixC = &cs.C
		require.NoError(t, prepared.CheckCircuit(t.Context(), backend, key, key.VerifyingKey))
		for row := range cs.C.Rows() {
			for variable := range cs.Variables {
				key.MatrixC = withTerm(cs.Curve, cs.C, row, variable)
				assert.ErrorIs(t, prepared.CheckCircuit(t.Context(), backend, key, key.VerifyingKey), prepared.ErrOtherCircuit, "row %d, variable %d", row, variable)
			}
		}
	}
}

func TestSnarkjsKeysAgreeWithTheirCircuits(t *testing.T) {
	backend := open(t, false).Backend()
	for _, path := range must(filepath.Glob(filepath.Join(fixture.Root(), "testdata", "circom", "*", "circuit.zkey"))) {
		key, cs := must(circom.OpenKey(path)), must(circom.ReadR1CS(filepath.Join(filepath.Dir(path), "circuit.r1cs")))
		require.NoError(t, cs.Complete(key))
		assert.NoError(t, prepared.CheckCircuit(t.Context(), backend, key, key.VerifyingKey), path)
		if rows := cs.C.Rows(); rows > 0 {
			key.MatrixC = withTerm(cs.Curve, cs.C, rows/2, cs.Variables/2)
			assert.ErrorIs(t, prepared.CheckCircuit(t.Context(), backend, key, key.VerifyingKey), prepared.ErrOtherCircuit, path)
		}
		require.NoError(t, key.Close())
	}
}

func TestDamagedWorkIsDoneAgain(t *testing.T) {
	cs, _ := circuit(curve.BN254, 8)
	key, backend := must(circom.Setup(cs)), open(t, false).Backend()
	for _, key.MatrixC = range []*curve.Matrix{nil, &cs.C} {
		want := must(prepared.Make(t.Context(), backend, key, prepared.Options{}))
		for _, stopAt := range []int{2, 7, 13} {
			t.Run(fmt.Sprint(key.MatrixC != nil, stopAt), func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				dir, steps := t.TempDir(), 0
				_, err := prepared.Make(ctx, backend, key, prepared.Options{Dir: dir, Progress: func(_, _ int64) {
					if steps++; steps == stopAt {
						cancel()
					}
				}})
				require.ErrorIs(t, err, context.Canceled)
				files := must(filepath.Glob(filepath.Join(dir, "*")))
				path := files[len(files)-1]
				data := must(os.ReadFile(path))
				copy(data[64:], cs.Curve.Generator(curve.G1).Bytes()) // a good point in the wrong place
				require.NoError(t, os.WriteFile(path, data, 0o600))

				got := must(prepared.Make(t.Context(), backend, key, prepared.Options{Dir: dir}))
				assert.Equal(t, bytesOf(cs.Curve, want.H), bytesOf(cs.Curve, got.H))
				assert.Equal(t, bytesOf(cs.Curve, want.L), bytesOf(cs.Curve, got.L))
				assert.NoError(t, got.Close())
			})
		}
	}
}

// once is a witness that cannot be read twice.
type once []curve.Scalar

func (once) Rows() int { return 0 }

func (w once) Synthesize(_ context.Context, _ *groth16.ProvingKey, dst stages.Values) error {
	copy(dst.Witness, w)
	return nil
}

// The first release wrote such files. This one is right for the witnesses whose variable 1 is zero.
func TestAFileMadeWithTheWrongCircuitBlamesNoWitness(t *testing.T) {
	cs, revealing := circuit(curve.BN254, 8)
	hiding := slices.Concat(revealing[:1], []curve.Scalar{{}}, revealing[2:])
	var log, zkey, file bytes.Buffer
	prover, path := open(t, false, pipelines.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))), filepath.Join(t.TempDir(), "c.zkey")
	key := must(circom.Setup(cs))
	require.NoError(t, circom.WriteKey(&zkey, key))
	key.MatrixC = withTerm(cs.Curve, cs.C, 2, 1)
	require.NoError(t, prepared.Write(t.Context(), &file, key, must(prepared.Make(t.Context(), prover.Backend(), key, prepared.Options{})).Sources))
	file.Bytes()[12] = 1 // the format
	require.NoError(t, errors.Join(os.WriteFile(path, zkey.Bytes(), 0o600), os.WriteFile(prepared.PathOf(path), file.Bytes(), 0o600)))

	loaded := must(prover.LoadKey(t.Context(), path))
	for _, source := range []stages.Source{stages.Values{Witness: hiding}, once(revealing), stages.Values{Witness: revealing}} {
		assert.NotContains(t, log.String(), "prepared")
		result, err := prover.Prove(t.Context(), loaded, source)
		require.NoError(t, err)
		assert.True(t, result.Verified)
	}
	assert.Contains(t, log.String(), "run provegraph prepare again")
}
