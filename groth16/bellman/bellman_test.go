package bellman_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

type circuit string

func (c circuit) path(name string) string {
	return filepath.Join(fixture.Root(), "testdata", "bellman", string(c), name)
}

func (c circuit) read(t testing.TB, name string) []byte {
	data, err := os.ReadFile(c.path(name))
	require.NoError(t, err)
	return data
}

func (c circuit) plain(t *testing.T, names ...string) (values []curve.Scalar) {
	for _, name := range names {
		values = append(values, arith.Scalars(c.read(t, name+".bin"))...)
	}
	arith.BLS12381.Fr().FromMontgomeryVector(values, values)
	return values
}

func (c circuit) density(t *testing.T) bellman.Density {
	words := func(name string) []uint64 {
		data := c.read(t, name+"_density.bin")
		words := make([]uint64, len(data)/8)
		_, err := binary.Decode(data, binary.LittleEndian, words)
		require.NoError(t, err)
		return words
	}
	return bellman.Density{AAux: words("a_aux"), BInput: words("b_input"), BAux: words("b_aux")}
}

func (c circuit) open(t *testing.T) *bellman.Params {
	params, err := bellman.OpenParams(c.path("circuit.params"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, params.Close()) })
	return params
}

func temporary(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestFixtures(t *testing.T) {
	for _, c := range []circuit{"bits", "chain"} {
		key, err := c.open(t).Key(c.density(t))
		require.NoError(t, err)

		t.Run(string(c)+" gives cuzk's proof, which survives its 192 bytes", func(t *testing.T) {
			prover, err := pipelines.Open(pipelines.Config{Device: "cpu"})
			require.NoError(t, err)
			defer func() { require.NoError(t, prover.Close()) }()
			loaded, err := prover.Load(t.Context(), key, gpu.LoadOptions{Off: gpu.Reasons{gpu.SkippedB1: "the test gives r and s"}})
			require.NoError(t, err)
			values := stages.Values{Witness: c.plain(t, "inputs", "aux_values"), A: arith.Scalars(c.read(t, "a.bin")), B: arith.Scalars(c.read(t, "b.bin"))}
			result, err := prover.Prove(t.Context(), loaded, values, pipelines.WithBlinding(groth16.Blinding{R: c.plain(t, "r")[0], S: c.plain(t, "s")[0]}))
			require.NoError(t, err)
			p := result.Proof
			require.Equal(t, c.read(t, "expected_proof.bin"), slices.Concat(p.A.Bytes(), p.B.Bytes(), p.C.Bytes()))

			one, err := bellman.AppendProof(nil, p)
			require.NoError(t, err)
			require.Len(t, one, bellman.ProofSize)
			vk, public, both := key.VerifyingKey, [][]curve.Scalar{result.Public, result.Public}, slices.Concat(one, one)
			require.NoError(t, bellman.Verify(vk, public, both))
			require.ErrorContains(t, bellman.Verify(vk, public, one), "1 partitions, and there are public values for 2")
			require.ErrorContains(t, bellman.Verify(vk, public, both[1:]), "383 bytes")
			for _, flip := range []struct{ at, bits int }{{192, 0x20}, {192, 0x80}, {300, 1}} {
				damaged := slices.Clone(both)
				damaged[flip.at] ^= byte(flip.bits)
				err := bellman.Verify(vk, public, damaged)
				require.ErrorIs(t, err, groth16.ErrInvalidProof)
				require.ErrorContains(t, err, "partition 1")
			}
		})
		t.Run(string(c)+" is written back byte for byte", func(t *testing.T) {
			var params, vk bytes.Buffer
			require.NoError(t, bellman.WriteParams(&params, key))
			require.True(t, bytes.Equal(c.read(t, "circuit.params"), params.Bytes()))
			density, err := bellman.DensityOf(key)
			require.NoError(t, err)
			require.Equal(t, c.density(t), density)

			require.NoError(t, bellman.WriteVerifyingKey(&vk, key))
			read, err := bellman.ReadVerifyingKey(temporary(t, vk.Bytes()))
			require.NoError(t, err)
			require.Equal(t, key.VerifyingKey, read)
			_, err = bellman.OpenParams(temporary(t, vk.Bytes()))
			require.ErrorContains(t, err, "it is a bellman verifying key")
		})
	}
}

func TestBadParams(t *testing.T) {
	const bits circuit = "bits"
	good := bits.read(t, "circuit.params")
	afterIC := 3*96 + 3*192 + 4 + 96*bits.open(t).Counts().Inputs
	changed := func(at int, with ...byte) []byte {
		return slices.Replace(slices.Clone(good), at, at+len(with), with...)
	}
	zkey, err := os.ReadFile(fixture.Multiplier.Key())
	require.NoError(t, err)
	for cause, data := range map[string][]byte{
		"cut short: B in G2":    good[:len(good)-1],
		"cut short: H":          changed(afterIC, 0xff, 0xff, 0xff, 0xff),
		"no bellman key":        changed(50, good[50]^1),
		"a proving key (.zkey)": zkey,
	} {
		path := temporary(t, data)
		_, err := bellman.OpenParams(path)
		require.ErrorAs(t, err, new(*groth16.InputError))
		require.ErrorContains(t, err, path)
		require.ErrorContains(t, err, cause)
	}

	t.Run("a transcript is ignored, and a bad point is found when it is read", func(t *testing.T) {
		params, err := bellman.OpenParams(temporary(t, append(changed(afterIC+4+96, 0x80), "transcript"...)))
		require.NoError(t, err)
		defer func() { require.NoError(t, params.Close()) }()
		key, err := params.Key(bits.density(t))
		require.NoError(t, err)
		require.ErrorContains(t, key.H.ReadPoints(make([]byte, 2*96), 0), "in H, point 1")
	})
	t.Run("a file that changes under its key is named", func(t *testing.T) {
		for _, contents := range [][]byte{nil, make([]byte, len(good)+1)} {
			path := temporary(t, good)
			params, err := bellman.OpenParams(path)
			require.NoError(t, err)
			key, err := params.Key(bits.density(t))
			require.NoError(t, err)
			if os.WriteFile(path, contents, 0o600) != nil {
				t.Skip("this system keeps a mapped file from changing")
			}
			prover, err := pipelines.Open(pipelines.Config{Device: "cpu"})
			require.NoError(t, err)
			loaded, err := prover.Load(t.Context(), key, gpu.LoadOptions{})
			if err == nil {
				_, err = prover.Prove(t.Context(), loaded, stages.Values{
					Witness: bits.plain(t, "inputs", "aux_values"), A: arith.Scalars(bits.read(t, "a.bin")), B: arith.Scalars(bits.read(t, "b.bin")),
				})
			}
			require.Equal(t, &groth16.InputError{Path: path, Err: inputfile.ErrChanged}, err)
			require.NoError(t, errors.Join(prover.Close(), params.Close()))
		}
	})
	t.Run("another circuit's density is refused", func(t *testing.T) {
		_, err := bits.open(t).Key(circuit("chain").density(t))
		require.ErrorContains(t, err, "another circuit")
		_, err = bits.open(t).Key(bellman.Density{})
		require.ErrorContains(t, err, "too few")
	})
}

// FuzzParams holds that a file is either refused as such, or gives a valid key whose
// points can be asked for.
func FuzzParams(f *testing.F) {
	const singles, g1, g2 = 3*96 + 3*192, 96, 192
	good := circuit("bits").read(f, "circuit.params")
	list := func(points []byte) []byte { return slices.Concat([]byte{0, 0, 0, 1}, points) }
	inG1 := list(good[:g1])
	f.Add(good[:2000])
	f.Add(slices.Concat(good[:singles], inG1, inG1, inG1, inG1, inG1, list(good[2*g1:][:g2])))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := bellman.ParseProofs(data); err != nil && !errors.Is(err, groth16.ErrInvalidProof) {
			require.ErrorAs(t, err, new(*groth16.InputError))
		}
		params, err := bellman.OpenParams(temporary(t, data))
		if err != nil {
			require.ErrorAs(t, err, new(*groth16.InputError))
			return
		}
		defer func() { require.NoError(t, params.Close()) }()
		key, err := params.Key(bellman.Density{AAux: []uint64{0}, BInput: []uint64{1}, BAux: []uint64{0}})
		if err == nil {
			require.NoError(t, key.Validate())
			err = bellman.WriteParams(io.Discard, key)
		}
		if err != nil {
			require.ErrorAs(t, err, new(*groth16.InputError))
		}
	})
}
