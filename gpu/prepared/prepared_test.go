//go:build linux

package prepared_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/gpu/prepared"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// circuit has so many variables. The odd ones from 3 on are bits, and each even one is
// (w[v-2] + 3 w[v-1] + 5)(w[v-2] - 7) + 2.
func circuit(c groth16.Curve, variables int) (*circom.ConstraintSystem, []groth16.Scalar) {
	f, cs := arith.ID(c).Fr(), &circom.ConstraintSystem{Curve: c, Variables: variables, Public: 2}
	number := func(k int) groth16.Scalar {
		return f.Sub(groth16.Scalar{uint64(max(k, 0))}, groth16.Scalar{uint64(max(-k, 0))})
	}
	coefficients := map[int]groth16.Scalar{}
	for k := -7; k < 8; k++ {
		coefficients[k] = circom.Coefficient(c, number(k))
	}
	row := func(m *groth16.Matrix, terms ...int) {
		for term := range slices.Chunk(terms, 2) {
			m.Columns, m.Values = append(m.Columns, uint32(term[0])), append(m.Values, coefficients[term[1]])
		}
		m.Offsets = append(m.Offsets, uint32(len(m.Columns)))
	}
	row(&cs.A)
	row(&cs.B)
	row(&cs.C)
	w := append(make([]groth16.Scalar, 0, variables), number(1), number(11), f.Random())
	for v := 3; v < variables; v++ {
		if v%2 == 1 {
			row(&cs.A, 0, 1, v, -1)
			row(&cs.B, v, 1)
			row(&cs.C)
			w = append(w, number(bits.OnesCount(uint(v))%2))
			continue
		}
		row(&cs.A, v-2, 1, v-1, 3, 0, 5)
		row(&cs.B, v-2, 1, 0, -7)
		row(&cs.C, v, 1, 0, -2)
		a := f.Add(w[v-2], number(3*int(w[v-1][0])+5))
		w = append(w, f.Add(f.Mul(f.ToMontgomery(a), f.Sub(w[v-2], number(7))), number(2)))
	}
	return cs, w
}

// bellmanKey returns a key whose H points are for coefficients, and which knows its logarithms.
func bellmanKey(cs *circom.ConstraintSystem) *groth16.ProvingKey {
	f, ceremony := arith.BLS12381.Fr(), workload.NewCeremony(cs.A.Rows(), "test")
	basis := arith.Lagrange(f, ceremony.Domain.LogSize, ceremony.Domain.Root, f.One(), ceremony.Tau, groth16.Scalar{1})
	var at [3][]groth16.Scalar
	for side, m := range []groth16.Matrix{cs.A, cs.B, cs.C} {
		at[side] = make([]groth16.Scalar, cs.Variables)
		f.VectorMatrix(at[side], m.Offsets, m.Columns, m.Values, basis)
	}
	all := []uint64{1<<cs.Variables - 1}
	key := ceremony.Key(workload.Polynomials{
		Inputs: 1 + cs.Public, Variables: cs.Variables, InA: all, InB: all, At: func(side, v int) fr.Element { return fr.Element(at[side][v]) },
	})
	key.MatrixA, key.MatrixB, key.MatrixC = &cs.A, &cs.B, &cs.C
	return key
}

func bytesOf(c groth16.Curve, source groth16.PointSource) []byte {
	data := make([]byte, source.Len()*c.PointSize(groth16.G1))
	if err := source.ReadPoints(data, 0); err != nil {
		panic(err)
	}
	return data
}

func open(t *testing.T, card bool, options ...pipelines.Option) *pipelines.Prover {
	config := pipelines.Config{Device: "cpu"}
	if card {
		config = pipelines.Config{Device: "cuda:0", Driver: cudatest.Driver(t, cudatest.Config{})}
		if !cudatest.OnCard() {
			config.Resources = pipelines.Resources{VRAM: pipelines.GiB, VRAMMargin: pipelines.MiB}
		}
	}
	prover := must(pipelines.Open(config, options...))
	t.Cleanup(func() { assert.NoError(t, prover.Close()) })
	return prover
}

func TestProofsKeepTheirBytes(t *testing.T) {
	cs, witness := circuit(groth16.BLS12381, 14)
	withoutC, bellman := must(circom.Setup(cs)), bellmanKey(cs)
	withC, reversed := *withoutC, *bellman
	require.NoError(t, cs.Complete(&withC))
	h, size := bytesOf(cs.Curve, bellman.H), cs.Curve.PointSize(groth16.G1)
	shuffled := groth16.Points{Curve: cs.Curve, Group: groth16.G1}
	for i := range bellman.H.Len() {
		shuffled.Data = append(shuffled.Data, h[int(bits.Reverse8(uint8(i))>>4)*size:][:size]...)
	}
	reversed.Form, reversed.H = groth16.ReversedCoefficients, shuffled

	for _, card := range []bool{false, true} {
		prover := open(t, card)
		for name, key := range map[string]*groth16.ProvingKey{"zkey": withoutC, "zkey with C": &withC, "bellman": bellman, "gnark": &reversed} {
			t.Run(fmt.Sprint(name, " card ", card), func(t *testing.T) {
				points := must(prepared.Make(t.Context(), prover.Backend().Base(), key, prepared.Options{Dir: t.TempDir()}))
				defer func() { assert.NoError(t, points.Close()) }()
				if key.MatrixC != nil {
					assert.NoError(t, prepared.CheckCircuit(t.Context(), prover.Backend().Base(), key, key.VerifyingKey))
				}
				loaded := must(prover.Backend().LoadKeyWith(t.Context(), key, gpu.LoadOptions{NoB1: true, Prepared: &points.Prepared}))
				blinding, source := pipelines.WithBlinding(groth16.NewBlinding(cs.Curve)), stages.Values{Witness: witness}
				want := must(prover.Prove(t.Context(), must(prover.LoadWholeKey(t.Context(), key, nil)), source, blinding))
				assert.Equal(t, want, must(prover.Prove(t.Context(), &pipelines.Key{Key: loaded}, source, blinding)))

				// These may be gathered, and have no sum for B1.
				results := must(prover.ProveAll(t.Context(), &pipelines.Key{Key: loaded}, []stages.Source{source, source, source, source}))
				assert.True(t, results[0].Verified)
				assert.NotEqual(t, results[0].Proof.A, results[1].Proof.A)

				// A graph with a plug-in takes no shortcut, and reads the key's own points.
				runner := must(pipelines.NewRunner[stages.Partition, stages.Result](pipelines.Config{}, pipelines.WithBackend(prover.Backend())))
				defer func() { assert.NoError(t, runner.Close()) }()
				assert.True(t, must(runner.Submit(t.Context(), stages.Partition{Key: loaded, Source: source})).Verified)
			})
		}
	}
}

// On a card, PROVEGRAPH_TEST_LOG_SIZE gives the size.
func TestLogarithmsGiveTheSamePoints(t *testing.T) {
	logSize, c := 10, groth16.BLS12381 // the least that takes two passes
	if cudatest.OnCard() {
		_, _ = fmt.Sscan(os.Getenv("PROVEGRAPH_TEST_LOG_SIZE"), &logSize)
	}
	cs, _ := circuit(c, 1<<logSize-8)
	key := must(circom.Setup(cs))
	key.Form, key.MatrixC = groth16.Coefficients, &cs.C
	key.H = curve.NewLogSource(c, groth16.G1, key.H.Len()-1, key.H.(curve.LogSource).ReadLogs)
	assert.True(t, prepared.Pays(key))

	backend, start := open(t, cudatest.OnCard()).Backend(), time.Now()
	slow := must(prepared.Make(t.Context(), backend.Base(), key, prepared.Options{}))
	t.Logf("2^%d rows took %v", logSize, time.Since(start))
	quick := must(prepared.FromLogs(t.Context(), backend.Base(), key))
	assert.True(t, bytes.Equal(bytesOf(c, slow.H), bytesOf(c, backend.Accelerate(c, groth16.G1, quick.H))))
	assert.True(t, bytes.Equal(bytesOf(c, slow.L), bytesOf(c, backend.Accelerate(c, groth16.G1, quick.L))))
}

func TestMakeGoesOnWhereItStopped(t *testing.T) {
	cs, _ := circuit(groth16.BN254, 8)
	key, dir := must(circom.Setup(cs)), t.TempDir()
	backend := must(device.Open(device.Options{Device: "cpu"}))
	defer func() { assert.NoError(t, backend.Close()) }()
	want := must(prepared.Make(t.Context(), backend, key, prepared.Options{}))

	var reached []int64
	for {
		ctx, cancel := context.WithCancel(t.Context())
		got, err := prepared.Make(ctx, backend, key, prepared.Options{Dir: dir, Progress: func(done, _ int64) {
			reached = append(reached, done)
			cancel()
		}})
		if cancel(); err == nil {
			assert.Equal(t, bytesOf(cs.Curve, want.H), bytesOf(cs.Curve, got.H))
			assert.Equal(t, bytesOf(cs.Curve, want.L), bytesOf(cs.Curve, got.L))
			assert.NoError(t, got.Close())
			break
		}
		require.ErrorIs(t, err, context.Canceled)
		require.Less(t, len(reached), 50)
	}
	assert.Len(t, reached, 13)
	assert.Len(t, slices.Compact(reached), 13, "no step is taken twice")
}

func TestABadFileCostsOnlyAWarning(t *testing.T) {
	cs, witness := circuit(groth16.BN254, 8)
	var log, zkey bytes.Buffer
	prover, path := open(t, false, pipelines.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))), filepath.Join(t.TempDir(), "c.zkey")
	require.NoError(t, circom.WriteKey(&zkey, must(circom.Setup(cs))))
	require.NoError(t, os.WriteFile(path, zkey.Bytes(), 0o600))
	fileFor := func(key *groth16.ProvingKey, c groth16.Matrix) []byte {
		var file bytes.Buffer
		key.MatrixC = &c
		points := must(prepared.Make(t.Context(), prover.Backend().Base(), key, prepared.Options{}))
		require.NoError(t, prepared.Write(t.Context(), &file, key, points.Prepared))
		return file.Bytes()
	}
	key := must(circom.OpenKey(path))
	defer func() { assert.NoError(t, key.Close()) }()
	good := fileFor(key, cs.C)
	flipped := func(at int) []byte { return slices.Concat(good[:at], []byte{good[at] ^ 2}, good[at+1:]) }

	for warning, file := range map[string][]byte{
		"":                     good,
		"for another key":      fileFor(must(circom.Setup(cs)), cs.C),
		"their checksum":       flipped(len(good) / 2),
		"cut short":            good[:len(good)-1],
		"not a file of":        nil,
		"it has format 0":      flipped(12),
		"from another circuit": fileFor(key, cs.A),
	} {
		log.Reset()
		require.NoError(t, os.WriteFile(prepared.PathOf(path), file, 0o600))
		loaded := must(prover.LoadKey(t.Context(), path))
		assert.True(t, must(prover.Prove(t.Context(), loaded, stages.Values{Witness: witness})).Verified, warning)
		assert.Contains(t, log.String(), warning)
		if warning == "" {
			assert.NotContains(t, log.String(), "prepared")
			assert.True(t, loaded.Shortcuts().Prepared)
		}
		_, err := prover.Prove(t.Context(), loaded, stages.Values{Witness: append(slices.Clone(witness[:7]), groth16.Scalar{2})})
		assert.ErrorIs(t, err, stages.ErrUnsatisfied, warning)
		require.NoError(t, loaded.Close())
	}
}

// A packed witness needs a key in tiles. Every shortcut must give the same proof.
func TestPackedWitnessesOnACard(t *testing.T) {
	const variables, partitions = 40, 6
	prover := open(t, true)
	cs, _ := circuit(groth16.BLS12381, variables)
	// Only the bits' rows are kept, so that any even variable from 4 on may be a bit too.
	for _, m := range []*groth16.Matrix{&cs.A, &cs.B, &cs.C} {
		for row := 3; row < m.Rows(); row += 2 {
			clear(m.Values[m.Offsets[row]:m.Offsets[row+1]])
		}
	}
	key := bellmanKey(cs)
	tiled := func(m *groth16.Matrix) *curve.TiledMatrix {
		tile := curve.Tile{Offsets: m.Offsets, Columns: m.Columns, Placements: []curve.Placement{{Ports: []uint32{0, 1}, First: 2}}}
		for i := range m.Values {
			tile.Values = append(tile.Values, uint32(i))
		}
		return &curve.TiledMatrix{Values: m.Values, Tiles: []curve.Tile{tile}}
	}
	whole := *key
	key.TiledA, key.TiledB, key.TiledC = tiled(&cs.A), tiled(&cs.B), tiled(&cs.C)
	key.MatrixA, key.MatrixB, key.MatrixC, key.Packing = nil, nil, nil, curve.NewPacking(cs.Curve, variables, []uint64{0b10111})

	var plain, packed []stages.Source
	var blindings []groth16.Blinding
	for i := range partitions {
		_, w := circuit(cs.Curve, variables)
		for v := 5; v < variables; v++ {
			w[v] = groth16.Scalar{workload.Stream(i).Word(v) & 1}
		}
		plain, packed, blindings = append(plain, stages.Values{Witness: w}), append(packed, packedSource(w)), append(blindings, groth16.NewBlinding(cs.Curve))
	}
	want := must(prover.ProveAll(t.Context(), must(prover.LoadWholeKey(t.Context(), &whole, nil)), plain, pipelines.WithBlinding(blindings...)))
	for _, points := range []*groth16.Prepared{nil, &must(prepared.FromLogs(t.Context(), prover.Backend().Base(), key)).Prepared} {
		loaded := &pipelines.Key{Key: must(prover.Backend().LoadKeyWith(t.Context(), key, gpu.LoadOptions{NoB1: true, Prepared: points, Packed: true}))}
		assert.Positive(t, loaded.BitsBytes())
		assert.Equal(t, want, must(prover.ProveAll(t.Context(), loaded, packed, pipelines.WithBlinding(blindings...))))
		assert.True(t, must(prover.ProveAll(t.Context(), loaded, packed))[partitions-1].Verified)
		_, err := prover.Prove(t.Context(), loaded, plain[0])
		assert.ErrorContains(t, err, "loaded for packed witnesses")
	}
}

type packedSource []groth16.Scalar

func (packedSource) Rows() int { return 0 }

func (s packedSource) Synthesize(_ context.Context, _ *groth16.ProvingKey, dst stages.Values) error {
	copy(dst.Witness, s)
	return nil
}

func (s packedSource) SynthesizePacked(_ context.Context, key *groth16.ProvingKey, dst []groth16.Scalar) error {
	clear(dst)
	ones, wide := key.Packing.Parts(dst)
	for v, value := range s {
		if i, isWide := key.Packing.Find(v); isWide {
			wide[i] = arith.ID(key.Curve).Fr().ToMontgomery(value)
		} else {
			ones[v/64] |= value[0] << (v % 64)
		}
	}
	return nil
}
