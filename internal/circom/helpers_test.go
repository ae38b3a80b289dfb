package circom

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
)

func contents(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	require.NoError(tb, err)
	return data
}

func save(tb testing.TB, data []byte) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "a file")
	require.NoError(tb, os.WriteFile(path, data, 0o600))
	return path
}

func written[T any](tb testing.TB, write func(io.Writer, T) error, value T) []byte {
	tb.Helper()
	var b bytes.Buffer
	require.NoError(tb, write(&b, value))
	return b.Bytes()
}

func witnessFile(tb testing.TB, c curve.Curve, values []curve.Scalar) []byte {
	tb.Helper()
	return written(tb, func(w io.Writer, v []curve.Scalar) error { return WriteWitness(w, c, v) }, values)
}

func openKey(tb testing.TB, path string) *groth16.ProvingKey {
	tb.Helper()
	key, err := OpenKey(path)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, key.Close()) })
	return key
}

type bodies = map[uint32][]byte

// edited returns a binary file after edit has changed its sections, which come
// out in falling order of type.
func edited(tb testing.TB, f format, path string, edit func(bodies)) []byte {
	tb.Helper()
	parts, err := f.split(contents(tb, path))
	require.NoError(tb, err)
	edit(parts)
	var sections []section
	for id, body := range parts {
		sections = append(sections, bytesSection(id, body))
	}
	slices.SortFunc(sections, func(a, b section) int { return int(b.id) - int(a.id) })
	return written(tb, func(w io.Writer, s []section) error { return f.write(w, s...) }, sections)
}

func requireBadInput(tb testing.TB, err error, path, cause string) {
	tb.Helper()
	var input *groth16.InputError
	require.ErrorAs(tb, err, &input)
	assert.Equal(tb, path, input.Path)
	assert.ErrorContains(tb, input.Err, cause)
	assert.NotErrorIs(tb, err, groth16.ErrInvalidProof)
}

func pointsOf(tb testing.TB, c curve.Curve, g curve.Group, source curve.PointSource) curve.Points {
	tb.Helper()
	p := curve.Points{Curve: c, Group: g, Data: make([]byte, source.Len()*c.PointSize(g))}
	require.NoError(tb, source.ReadPoints(p.Data, 0))
	return p
}

// prove is the plainest prover for a key without masks.
func prove(tb testing.TB, key *groth16.ProvingKey, witness []curve.Scalar) groth16.Proof {
	tb.Helper()
	fr, n := fieldOf(key.Curve), key.Domain.Size()
	a, b, w := make([]curve.Scalar, n), make([]curve.Scalar, n), witness
	fr.MatrixVector(a, key.MatrixA.Offsets, key.MatrixA.Columns, key.MatrixA.Values, witness)
	fr.MatrixVector(b, key.MatrixB.Offsets, key.MatrixB.Columns, key.MatrixB.Values, witness)
	domain, c, h := fr.NewDomain(key.Domain.LogSize, key.Domain.Root, key.Domain.Shift), make([]curve.Scalar, n), a
	fr.MulVector(c, a, b)
	for _, v := range [][]curve.Scalar{a, b, c} {
		domain.Interpolate(v, false)
		domain.Shift(v)
		domain.Evaluate(v)
	}
	fr.MulVector(h, a, b)
	fr.SubVector(h, h, c)
	fr.FromMontgomeryVector(h, h)
	sum := func(g curve.Group, q groth16.Query, scalars []curve.Scalar) curve.Point {
		data := groupOf(key.Curve, g).MSM(pointsOf(tb, key.Curve, g, q.Points).Data, nil, scalars[q.First:])
		p, err := key.Curve.PointFromBytes(g, data)
		require.NoError(tb, err)
		return p
	}
	return groth16.Assemble(key, groth16.Sums{
		A: sum(curve.G1, key.A, w), B1: sum(curve.G1, key.B1, w), B2: sum(curve.G2, key.B2, w),
		L: sum(curve.G1, key.L, w), H: sum(curve.G1, groth16.Query{Points: key.H}, h),
	}, groth16.NewBlinding(key.Curve))
}

func sectionBody(tb testing.TB, s section) []byte {
	tb.Helper()
	var b bytes.Buffer
	require.NoError(tb, s.write(&b))
	require.Equal(tb, s.length, b.Len())
	return b.Bytes()
}
