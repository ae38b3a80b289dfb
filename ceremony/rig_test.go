package ceremony_test

import (
	"encoding/binary"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/ceremony"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/pipelines"
)

var (
	le     = binary.LittleEndian
	beacon = ceremony.Source{Name: "the end", Beacon: []byte{1, 2, 3}, Exponent: 10}
	onCPU  = pipelines.Config{Device: "cpu"}
	// inSmallPieces has pieces of 16 points, so that small files take the paths of large ones.
	inSmallPieces = pipelines.Config{Device: "cpu", Resources: pipelines.Resources{HostMemory: 128 << 10}}
)

func open(t *testing.T, config pipelines.Config, options ...pipelines.Option) *ceremony.Runner {
	r, err := ceremony.Open(config, options...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return r
}

// eachCurve runs a test in an empty directory.
func eachCurve(t *testing.T, test func(*testing.T, curve.Curve)) {
	for _, c := range curve.All() {
		t.Run(c.String(), func(t *testing.T) {
			t.Chdir(t.TempDir())
			test(t, c)
		})
	}
}

// must fails the test at an error, in the manner of must(f())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func read(t *testing.T, path string) []byte { return must(os.ReadFile(path))(t) }

// sections returns the body of each section, as a view of the file.
func sections(file []byte) map[int][]byte {
	bodies := map[int][]byte{}
	for rest := file[12:]; len(rest) > 0; {
		body := rest[12:][:le.Uint64(rest[4:])]
		bodies[int(le.Uint32(rest))], rest = body, rest[12+len(body):]
	}
	return bodies
}

// writeCircuit writes a .r1cs with two public signals whose key has so many rows. The constant is in most rows, the last
// wire in none, and a wire may be in one row twice. Its coefficients are of every kind, and nothing need satisfy it.
func writeCircuit(t *testing.T, path string, c curve.Curve, rows int) {
	const public = 2
	random, constraints, wires := rand.New(rand.NewPCG(1, 2)), rows-public-1, rows+3
	scalar := func(v *big.Int) []byte { return arith.Bytes([]curve.Scalar{c.ScalarFromBig(v)}) }
	coefficients := [][]byte{scalar(new(big.Int).Div(c.Modulus(), big.NewInt(7))), scalar(new(big.Int).Lsh(big.NewInt(1), 100))}
	for _, v := range []int64{0, 1, 1, 1, -1, -1, 2, -9} {
		coefficients = append(coefficients, scalar(big.NewInt(v)))
	}
	var body []byte
	for range 3 * constraints {
		terms := random.IntN(4)
		body = le.AppendUint32(body, uint32(terms))
		for i := range terms {
			body = append(le.AppendUint32(body, uint32(min(i, 1)*random.IntN(wires-1))), coefficients[random.IntN(len(coefficients))]...)
		}
	}
	modulus := c.Modulus().Bytes()
	slices.Reverse(modulus)
	header := must(binary.Append(append(le.AppendUint32(nil, 32), modulus...), le, []uint32{uint32(wires), 1, 1, 1, uint32(wires), 0, uint32(constraints)}))(t)
	file := []byte("r1cs\x01\x00\x00\x00\x03\x00\x00\x00")
	for i, section := range [][]byte{header, body, make([]byte, 8*wires)} {
		file = append(le.AppendUint64(le.AppendUint32(file, uint32(i+1)), uint64(len(section))), section...)
	}
	require.NoError(t, os.WriteFile(path, file, 0o600))
}

// runCeremony writes PREFIX0.ptau to PREFIX3.ptau and PREFIX0.zkey to PREFIX2.zkey, for circuit.r1cs. The first contribution to each comes from first.
func runCeremony(t *testing.T, r *ceremony.Runner, c curve.Curve, power int, prefix string, first ceremony.Source) {
	ctx := t.Context()
	must(r.NewPowers(ctx, c, power, prefix+"0.ptau"))(t)
	must(r.ContributeToPowers(ctx, prefix+"0.ptau", prefix+"1.ptau", first))(t)
	must(r.ContributeToPowers(ctx, prefix+"1.ptau", prefix+"2.ptau", beacon))(t)
	require.NoError(t, r.PreparePowers(ctx, prefix+"2.ptau", prefix+"3.ptau"))
	must(r.NewKey(ctx, "circuit.r1cs", prefix+"3.ptau", prefix+"0.zkey"))(t)
	must(r.ContributeToKey(ctx, prefix+"0.zkey", prefix+"1.zkey", first))(t)
	must(r.ContributeToKey(ctx, prefix+"1.zkey", prefix+"2.zkey", beacon))(t)
}

func sameFiles(t *testing.T, a, b string) {
	t.Helper()
	want, got := read(t, a), read(t, b)
	for id, body := range sections(want) {
		assert.True(t, slices.Equal(body, sections(got)[id]), "section %d of %s and %s", id, a, b)
	}
	require.True(t, slices.Equal(want, got), "%s and %s", a, b)
}
