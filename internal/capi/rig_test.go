package capi

import (
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var onCPU = pipelines.Config{Device: "cpu"}

func newLibrary(t testing.TB, config pipelines.Config) *Library {
	l := New(func() (*pipelines.Prover, error) { return pipelines.Open(config) })
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	return l
}

func hostPool(l *Library) graph.PoolStats {
	for _, pool := range l.prover.Stats().Pools {
		if pool.Resource == stage.HostMemory {
			return pool
		}
	}
	panic("there is no pool of host memory")
}

func read(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func bitsFile(name string) string {
	return filepath.Join(fixture.Root(), "testdata", "bellman", "bits", name)
}

func openKey(t testing.TB, l *Library, path string, cache bool) *Handle {
	key := new(Handle)
	require.NoError(t, l.CreateSRS(key, path, cache))
	return key
}

func copyOfKey(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "circuit.params")
	require.NoError(t, os.WriteFile(path, read(t, bitsFile("circuit.params")), 0o600))
	return path
}

// call is a caller's memory for a batch, of which each partition is the fixture.
type call struct {
	assignments []Assignment
	r, s        []curve.Scalar
	proofs      []Proof
	buffers     [][]byte
}

func newCall(t *testing.T, count int) *call {
	params, err := bellman.OpenParams(bitsFile("circuit.params"))
	require.NoError(t, err)
	counts := params.Counts()
	require.NoError(t, params.Close())

	c := &call{proofs: make([]Proof, count)}
	buffer := func(name string) []byte {
		c.buffers = append(c.buffers, read(t, bitsFile(name+".bin")))
		return c.buffers[len(c.buffers)-1]
	}
	scalars := func(name string) *curve.Scalar { return &arith.Scalars(buffer(name))[0] }
	density := func(name string, bits int) Density {
		data := buffer(name + "_density")
		d := Density{Words: (*uint64)(unsafe.Pointer(&data[0])), Bits: uint(bits)}
		for i := range bits {
			d.Ones += uint(data[i/8] >> (i % 8) & 1)
		}
		return d
	}
	for range count {
		c.r, c.s = append(c.r, *scalars("r")), append(c.s, *scalars("s"))
		c.assignments = append(c.assignments, Assignment{
			AAux: density("a_aux", counts.Aux), BInput: density("b_input", counts.Inputs), BAux: density("b_aux", counts.Aux),
			A: scalars("a"), B: scalars("b"), Rows: uint(counts.Domain),
			Inputs: scalars("inputs"), InputCount: uint(counts.Inputs), Aux: scalars("aux_values"), AuxCount: uint(counts.Aux),
		})
	}
	return c
}

func (c *call) batch() Batch {
	return Batch{Assignments: &c.assignments[0], Count: uint(len(c.assignments)), R: &c.r[0], S: &c.s[0]}
}

func (c *call) prove(t *testing.T, l *Library, key *Handle) error {
	return Guard(func() error { return l.Prove(t.Context(), c.batch(), key, &c.proofs[0]) })
}

// overwrite spoils everything but the place for the proofs.
func (c *call) overwrite() {
	for _, buffer := range append(c.buffers, arith.Bytes(c.r), arith.Bytes(c.s)) {
		for i := range buffer {
			buffer[i] = 0xa5
		}
	}
	clear(c.assignments)
}

func (c *call) requireExpected(t *testing.T) {
	t.Helper()
	for _, proof := range c.proofs {
		require.Equal(t, read(t, bitsFile("expected_proof.bin")), proof[:])
	}
}

func requireBadInput(t *testing.T, err error, cause string) {
	t.Helper()
	require.ErrorContains(t, err, cause)
	require.Equal(t, BadInput, Code(err))
}
