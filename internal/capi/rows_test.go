package capi

import (
	"bufio"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"unsafe"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/sourcegraph/conc/pool"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/pipelines"
)

// generate writes the .params of a circuit of n bits, and returns its path with an assignment.
// Each variable z has the row z z = z, and a and b are padded with zeros to fill the domain.
func generate(t testing.TB, l *Library, n int) (path string, _ Assignment) {
	f, ceremony := arith.BLS12381.Fr(), workload.NewCeremony(n, "test")
	basis := arith.Lagrange(f, ceremony.Domain.LogSize, ceremony.Domain.Root, f.One(), ceremony.Tau, f.One())
	first := func(bits int) Density {
		return Density{&slices.Repeat([]uint64{1<<64 - 1}, bits/64+1)[0], uint(bits), uint(bits)}
	}
	all, values := make([]uint64, (n+63)/64), make([]curve.Scalar, ceremony.Domain.Size())
	for z := range n {
		all[z/64] |= 1 << (z % 64)
		if z == 0 || workload.Stream(1).Word(z)&1 == 1 {
			values[z] = f.One()
		}
	}
	const inputs = 2
	key := ceremony.Key(workload.Polynomials{Inputs: inputs, Variables: n, InA: all, InB: all, At: func(_, z int) fr.Element { return fr.Element(basis[z]) }})

	prover, err := l.start()
	require.NoError(t, err)
	for _, source := range []*curve.PointSource{&key.A.Points, &key.B1.Points, &key.L.Points, &key.H} {
		*source = prover.Backend().Accelerate(key.Curve, curve.G1, *source)
	}
	key.B2.Points = prover.Backend().Accelerate(key.Curve, curve.G2, key.B2.Points)
	file, err := os.Create(filepath.Join(t.TempDir(), "bits.params"))
	require.NoError(t, err)
	buffered := bufio.NewWriter(file)
	require.NoError(t, cmp.Or(bellman.WriteParams(buffered, key), buffered.Flush(), file.Close()))
	return file.Name(), Assignment{
		AAux: first(n - inputs), BInput: first(inputs), BAux: first(n - inputs), A: &values[0], B: &values[0], Rows: uint(len(values)),
		Inputs: &values[0], InputCount: inputs, Aux: &values[inputs], AuxCount: uint(n - inputs),
	}
}

// The fixtures' rows fill their domain, so this circuit is generated.
func TestRowsNeedNotFillTheDomain(t *testing.T) {
	const rows = 100
	l, zero := newLibrary(t, onCPU), make([]curve.Scalar, 2)
	path, padded := generate(t, l, rows)
	require.Less(t, uint(rows), padded.Rows)
	junk := slices.Repeat([]curve.Scalar{{7}}, int(padded.Rows))
	copy(junk, unsafe.Slice(padded.A, rows))
	short := padded
	short.A, short.B, short.Rows = &junk[0], &junk[0], rows

	c := &call{assignments: []Assignment{padded, short}, r: zero, s: zero, proofs: make([]Proof, 2)}
	require.NoError(t, c.prove(t, l, openKey(t, l, path, false)))
	require.NotZero(t, c.proofs[0])
	require.Equal(t, c.proofs[0], c.proofs[1])
}

// BenchmarkProof times proofs of ten partitions from pageable memory, two at a time, with the settings
// of the PROVEGRAPH_ variables. The graph verifies each. PROVEGRAPH_TEST_LOG_SIZE gives the size of a partition.
func BenchmarkProof(b *testing.B) {
	const partitions = 10
	logSize, err := strconv.Atoi(cmp.Or(os.Getenv("PROVEGRAPH_TEST_LOG_SIZE"), "10"))
	require.NoError(b, err)
	config, err := pipelines.Load(pipelines.Sources{Environ: os.Environ()})
	require.NoError(b, err)
	l := newLibrary(b, config)
	path, assignment := generate(b, l, 1<<logSize)
	batch := func(count int) Batch {
		c := &call{assignments: slices.Repeat([]Assignment{assignment}, count)}
		for range count {
			c.r, c.s = append(c.r, arith.BLS12381.Fr().Random()), append(c.s, arith.BLS12381.Fr().Random())
		}
		return c.batch()
	}
	b.Run("opening the key and proving one partition", func(b *testing.B) {
		for b.Loop() {
			key := openKey(b, l, path, false)
			require.NoError(b, cmp.Or(l.Prove(b.Context(), batch(1), key, new(Proof)), l.DropSRS(key)))
		}
	})

	key := openKey(b, l, path, false)
	require.NoError(b, l.Prove(b.Context(), batch(1), key, new(Proof)))
	run := func(form string, prove func(proofs []Proof) error) {
		b.Run(form, func(b *testing.B) {
			jobs := pool.New().WithErrors().WithMaxGoroutines(2)
			for range b.N {
				jobs.Go(func() error { return prove(make([]Proof, partitions)) })
			}
			require.NoError(b, jobs.Wait())
		})
	}
	run("in one call, as bellperson does", func(proofs []Proof) error { return l.Prove(b.Context(), batch(len(proofs)), key, &proofs[0]) })
	run("with start and finalize, as cuzk does", func(proofs []Proof) (err error) {
		pending := make([]Handle, len(proofs))
		for i := range pending {
			err = errors.Join(err, l.Start(b.Context(), batch(1), key, &pending[i]))
		}
		for i, h := range pending {
			err = errors.Join(err, l.Finalize(h, &proofs[i]))
		}
		return err
	})
}
