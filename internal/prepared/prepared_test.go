//go:build linux

package prepared_test

import (
	"bytes"
	"context"
	"errors"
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
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/logsource"
	"github.com/provegraph/provegraph/internal/prepared"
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
func circuit(c curve.Curve, variables int) (*circom.ConstraintSystem, []curve.Scalar) {
	f, cs := arith.ID(c).Fr(), &circom.ConstraintSystem{Curve: c, Variables: variables, Public: 2}
	number := func(k int) curve.Scalar {
		return f.Sub(curve.Scalar{uint64(max(k, 0))}, curve.Scalar{uint64(max(-k, 0))})
	}
	coefficients := map[int]curve.Scalar{}
	for k := -7; k < 8; k++ {
		coefficients[k] = circom.Coefficient(c, number(k))
	}
	row := func(m *curve.Matrix, terms ...int) {
		for term := range slices.Chunk(terms, 2) {
			m.Columns, m.Values = append(m.Columns, uint32(term[0])), append(m.Values, coefficients[term[1]])
		}
		m.Offsets = append(m.Offsets, uint32(len(m.Columns)))
	}
	row(&cs.A)
	row(&cs.B)
	row(&cs.C)
	w := append(make([]curve.Scalar, 0, variables), number(1), number(11), f.Random())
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
	basis := arith.Lagrange(f, ceremony.Domain.LogSize, ceremony.Domain.Root, f.One(), ceremony.Tau, curve.Scalar{1})
	var at [3][]curve.Scalar
	for side, m := range []curve.Matrix{cs.A, cs.B, cs.C} {
		at[side] = make([]curve.Scalar, cs.Variables)
		f.VectorMatrix(at[side], m.Offsets, m.Columns, m.Values, basis)
	}
	all := []uint64{1<<cs.Variables - 1}
	key := ceremony.Key(workload.Polynomials{
		Inputs: 1 + cs.Public, Variables: cs.Variables, InA: all, InB: all, At: func(side, v int) fr.Element { return fr.Element(at[side][v]) },
	})
	key.MatrixA, key.MatrixB, key.MatrixC = &cs.A, &cs.B, &cs.C
	return key
}

func bytesOf(c curve.Curve, source curve.PointSource) []byte {
	data := make([]byte, source.Len()*c.PointSize(curve.G1))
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
	cs, witness := circuit(curve.BLS12381, 14)
	withoutC, bellman := must(circom.Setup(cs)), bellmanKey(cs)
	withC, reversed := *withoutC, *bellman
	require.NoError(t, cs.Complete(&withC))
	h, size := bytesOf(cs.Curve, bellman.H), cs.Curve.PointSize(curve.G1)
	shuffled := curve.Points{Curve: cs.Curve, Group: curve.G1}
	for i := range bellman.H.Len() {
		shuffled.Data = append(shuffled.Data, h[int(bits.Reverse8(uint8(i))>>4)*size:][:size]...)
	}
	reversed.Form, reversed.H = groth16.ReversedCoefficients, shuffled

	for _, card := range []bool{false, true} {
		prover := open(t, card)
		for name, key := range map[string]*groth16.ProvingKey{"zkey": withoutC, "zkey with C": &withC, "bellman": bellman, "gnark": &reversed} {
			t.Run(fmt.Sprint(name, " card ", card), func(t *testing.T) {
				points := must(prepared.Make(t.Context(), prover.Backend(), key, prepared.Options{Dir: t.TempDir()}))
				defer func() { assert.NoError(t, points.Close()) }()
				if key.MatrixC != nil {
					assert.NoError(t, prepared.CheckCircuit(t.Context(), prover.Backend(), key, key.VerifyingKey))
				}
				loaded := must(prover.Load(t.Context(), points.In(key), gpu.LoadOptions{}))
				defer func() { assert.NoError(t, loaded.Close()) }()
				blinding, source := pipelines.WithBlinding(groth16.NewBlinding(cs.Curve)), stages.Values{Witness: witness}
				want := must(prover.Prove(t.Context(), must(prover.Load(t.Context(), key, gpu.LoadOptions{})), source, blinding))
				assert.Equal(t, want, must(prover.Prove(t.Context(), loaded, source, blinding)))
			})
		}
	}
}

// A side with few constants is left whole, in this format but not in the earlier ones.
func TestASideWithFewConstantsTakesNoTransforms(t *testing.T) {
	for _, few := range [][2]bool{{true, false}, {false, true}, {true, true}} {
		cs, witness := circuit(curve.BLS12381, 60)
		// Variable 1 stands in for the constant, in all rows but one: the first of B, or the one that a zkey adds to A.
		f := arith.BLS12381.Fr()
		for side, m := range []*curve.Matrix{&cs.A, &cs.B} {
			for i := slices.Index(m.Columns, 0) + side; i < len(m.Columns) && few[side]; i++ {
				if m.Columns[i] == 0 {
					m.Columns[i], m.Values[i] = 1, f.Mul(m.Values[i], f.Inverse(f.ToMontgomery(witness[1])))
				}
			}
		}
		prover, bellman := open(t, few[1]), bellmanKey(cs)
		for _, key := range []*groth16.ProvingKey{must(circom.Setup(cs)), bellman} {
			var file bytes.Buffer
			made, path := must(prepared.Make(t.Context(), prover.Backend(), key, prepared.Options{Dir: t.TempDir()})), filepath.Join(t.TempDir(), "p")
			require.NoError(t, errors.Join(prepared.Write(t.Context(), &file, key, made.Sources), made.Close(), os.WriteFile(path, file.Bytes(), 0o600)))
			points := must(prepared.Open(t.Context(), path, key))
			assert.Equal(t, few, points.In(key).WithConstant)
			loaded := must(prover.Load(t.Context(), points.In(key), gpu.LoadOptions{}))
			assert.True(t, must(prover.Prove(t.Context(), loaded, stages.Values{Witness: witness})).Verified)
			if key == bellman {
				quick := must(prepared.FromLogs(t.Context(), prover.Backend(), key))
				assert.Equal(t, bytesOf(cs.Curve, points.L), bytesOf(cs.Curve, quick.L))
				assert.Equal(t, few, quick.In(key).WithConstant)
			}
			require.NoError(t, errors.Join(loaded.Close(), points.Close()))

			file.Bytes()[12] = 2 // the format
			require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
			points = must(prepared.Open(t.Context(), path, key))
			assert.Zero(t, points.In(key).WithConstant)
			require.NoError(t, points.Close())
		}
	}
}

// On a card, PROVEGRAPH_TEST_LOG_SIZE gives the size.
func TestLogarithmsGiveTheSamePoints(t *testing.T) {
	logSize, c := 10, curve.BLS12381 // the least that takes two passes
	if cudatest.OnCard() {
		_, _ = fmt.Sscan(os.Getenv("PROVEGRAPH_TEST_LOG_SIZE"), &logSize)
	}
	cs, _ := circuit(c, 1<<logSize-8)
	key := must(circom.Setup(cs))
	key.Form, key.MatrixC = groth16.Coefficients, &cs.C
	key.H = logsource.New(c, curve.G1, key.H.Len()-1, key.H.(logsource.Source).ReadLogs)
	assert.True(t, prepared.Pays(key))

	backend, start := open(t, cudatest.OnCard()).Backend(), time.Now()
	// Each step writes a point for each row. The first copies H, and the next ones are a transform's passes, of up to 9 bits.
	ends, step := map[int64]time.Duration{}, int64(c.PointSize(curve.G1))<<logSize
	slow := must(prepared.Make(t.Context(), backend, key, prepared.Options{Progress: func(done, _ int64) { ends[done] = time.Since(start) }}))
	t.Logf("2^%d rows took %v, and the first transform %v", logSize, time.Since(start), ends[step*int64(1+(logSize+8)/9)]-ends[step])
	quick := must(prepared.FromLogs(t.Context(), backend, key))
	assert.True(t, bytes.Equal(bytesOf(c, slow.H), bytesOf(c, backend.Accelerate(c, curve.G1, quick.H))))
	assert.True(t, bytes.Equal(bytesOf(c, slow.L), bytesOf(c, backend.Accelerate(c, curve.G1, quick.L))))
}

func TestMakeGoesOnWhereItStopped(t *testing.T) {
	cs, _ := circuit(curve.BN254, 8)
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
	assert.Len(t, reached, 14)
	assert.Len(t, slices.Compact(reached), 14, "no step is taken twice")
}

func TestABadFileCostsOnlyAWarning(t *testing.T) {
	cs, witness := circuit(curve.BN254, 8)
	var log, zkey bytes.Buffer
	prover, path := open(t, false, pipelines.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))), filepath.Join(t.TempDir(), "c.zkey")
	require.NoError(t, circom.WriteKey(&zkey, must(circom.Setup(cs))))
	require.NoError(t, os.WriteFile(path, zkey.Bytes(), 0o600))
	fileFor := func(key *groth16.ProvingKey, c curve.Matrix) []byte {
		var file bytes.Buffer
		key.MatrixC = &c
		points := must(prepared.Make(t.Context(), prover.Backend(), key, prepared.Options{}))
		require.NoError(t, prepared.Write(t.Context(), &file, key, points.Sources))
		return file.Bytes()
	}
	key := must(circom.OpenKey(path))
	defer func() { assert.NoError(t, key.Close()) }()
	good := fileFor(key, cs.C)
	inFormat1 := func(file []byte) []byte { return slices.Concat(file[:12], []byte{1}, file[13:]) }
	flipped := func(at int) []byte { return slices.Concat(good[:at], []byte{good[at] ^ 2}, good[at+1:]) }

	for warning, file := range map[string][]byte{
		"":                     good,
		"for another key":      fileFor(must(circom.Setup(cs)), cs.C),
		"their checksum":       flipped(len(good) / 2),
		"cut short":            good[:len(good)-1],
		"not a file of":        nil,
		"it has format 7":      slices.Concat(good[:12], []byte{7}, good[13:]),
		"from another circuit": inFormat1(fileFor(key, cs.A)),
	} {
		log.Reset()
		require.NoError(t, os.WriteFile(prepared.PathOf(path), file, 0o600))
		loaded := must(prover.LoadKey(t.Context(), path))
		assert.True(t, must(prover.Prove(t.Context(), loaded, stages.Values{Witness: witness})).Verified, warning)
		assert.Contains(t, log.String(), warning)
		if warning == "" {
			assert.NotContains(t, log.String(), "prepared")
			assert.True(t, loaded.Plan().Takes(gpu.PreparedPoints))
		}
		_, err := prover.Prove(t.Context(), loaded, stages.Values{Witness: append(slices.Clone(witness[:7]), curve.Scalar{2})})
		assert.ErrorIs(t, err, stages.ErrUnsatisfied, warning)
		require.NoError(t, loaded.Close())
	}
}
