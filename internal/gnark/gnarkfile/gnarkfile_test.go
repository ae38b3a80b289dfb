package gnarkfile

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// domainBytes is the size of a proving key's domain on both curves, before its flag.
const domainBytes = 8 + 5*32

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func encode(t testing.TB, write func(io.Writer) (int64, error)) []byte {
	var b bytes.Buffer
	_, err := write(&b)
	require.NoError(t, err)
	return b.Bytes()
}

func save(t *testing.T, dir string, data []byte) string {
	path := filepath.Join(dir, "file")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

// readKey reads every point of a key, and returns what can write it again.
func readKey(path string) (io.WriterTo, error) {
	pk, err := OpenProvingKey(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = pk.Close() }()
	var again bytes.Buffer
	return &again, pk.Key.Write(&again, gnarkview.Compressed)
}

func TestFiles(t *testing.T) {
	for _, c := range curve.All() {
		s := gnarktest.New(t, c, new(gnarktest.Committed))
		w := s.Witness(t, gnarktest.Root(3))
		proof, err := gnark.Prove(s.System, s.PK, w)
		require.NoError(t, err)
		readers := map[inputfile.Kind]func(string) (io.WriterTo, error){
			System:       func(p string) (io.WriterTo, error) { return ReadSystem(p) },
			ProvingKey:   func(p string) (io.WriterTo, error) { return readKey(p) },
			VerifyingKey: func(p string) (io.WriterTo, error) { return ReadVerifyingKey(p) },
			Proof:        func(p string) (io.WriterTo, error) { return ReadProof(p) },
			Witness:      func(p string) (io.WriterTo, error) { return ReadWitness(p, c, Counts{1, 1}) },
		}
		for name, f := range map[string]struct {
			kind  inputfile.Kind
			value io.WriterTo
			write func(io.Writer) (int64, error)
		}{
			"a system":            {System, s.System, s.System.WriteTo},
			"a key":               {ProvingKey, s.PK, s.PK.WriteTo},
			"a raw key":           {ProvingKey, s.PK, s.PK.WriteRawTo},
			"a dumped key":        {ProvingKey, s.PK, func(w io.Writer) (int64, error) { return 0, s.PK.WriteDump(w) }},
			"a verifying key":     {VerifyingKey, s.VK, s.VK.WriteTo},
			"a raw verifying key": {VerifyingKey, s.VK, s.VK.WriteRawTo},
			"a proof":             {Proof, proof, proof.WriteTo},
			"a raw proof":         {Proof, proof, proof.WriteRawTo},
			"a witness":           {Witness, w, w.WriteTo},
		} {
			name, data, read, dir := name+" on "+c.String(), encode(t, f.write), readers[f.kind], t.TempDir()
			t.Run("reads "+name, func(t *testing.T) {
				got, err := read(save(t, dir, data))
				require.NoError(t, err)
				require.Equal(t, encode(t, f.value.WriteTo), encode(t, got.WriteTo))
			})
			t.Run("names "+name+" given for something else", func(t *testing.T) {
				for kind, other := range readers {
					if _, err := other(save(t, dir, data)); kind != f.kind {
						require.ErrorContains(t, err, "it is "+string(f.kind)+", not "+string(kind))
					}
				}
			})
			t.Run("refuses "+name+" of the wrong length", func(t *testing.T) {
				for _, wrong := range [][]byte{nil, data[:9], data[:len(data)/2], data[:len(data)-1], append(data[:len(data):len(data)], 0)} {
					_, err := read(save(t, dir, wrong))
					require.ErrorAs(t, err, new(*groth16.InputError))
				}
			})
		}
	}
}

func TestASystemInManyPieces(t *testing.T) {
	defer func(size int) { calldataPiece = size }(calldataPiece)
	want := encode(t, compile(t, new(everything)).WriteTo)
	for _, calldataPiece = range []int{1, 13} {
		got, err := ReadSystem(save(t, t.TempDir(), want))
		require.NoError(t, err)
		require.Equal(t, want, encode(t, got.WriteTo))
	}
}

func TestDamage(t *testing.T) {
	s, dir := gnarktest.New(t, curve.BN254, new(gnarktest.Committed)), t.TempDir()
	t.Run("checks a key's count before allocating", func(t *testing.T) {
		data := encode(t, s.PK.WriteTo)
		copy(data[domainBytes+1+3*32:], "\xff\xff\xff\xff")
		_, err := readKey(save(t, dir, data))
		require.ErrorContains(t, err, "it ends within the A points")
	})
	t.Run("bounds a system's lists by a count that it has checked", func(t *testing.T) {
		const sizes, levels = 32, 64 // offsets
		le, data := binary.LittleEndian, encode(t, s.System.WriteTo)
		le.PutUint32(data[levels+16:], 1<<31)
		_, err := ReadSystem(save(t, dir, data))
		require.ErrorContains(t, err, "the levels have an impossible length")

		le.PutUint64(data[levels+le.Uint64(data[sizes:])+le.Uint64(data[sizes+8:]):], 1<<60)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err = ReadSystem(save(t, dir, data))
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, err, "it ends within the instructions' data")
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
	})
	t.Run("survives a wrong byte anywhere in a system", func(t *testing.T) {
		_, other := gnarktest.Versions()
		translated, err := os.ReadFile(gnarktest.Written{Version: other, Circuit: "square"}.System())
		require.NoError(t, err)
		for _, data := range [][]byte{encode(t, s.System.WriteTo), translated} {
			refused := 0
			for i := range data {
				for _, b := range []byte{0, 0xff} {
					wrong := bytes.Clone(data)
					wrong[i] = b
					if _, err := ReadSystem(save(t, dir, wrong)); err != nil {
						require.ErrorAs(t, err, new(*groth16.InputError))
						refused++
					}
				}
			}
			require.Greater(t, refused, len(data)/2)
		}
	})
	t.Run("refuses a witness value of r or more", func(t *testing.T) {
		data := encode(t, s.Witness(t, gnarktest.Root(3)).WriteTo)
		data[12] = 0xff
		_, err := ReadWitness(save(t, dir, data), s.Curve, Counts{1, 1})
		require.ErrorContains(t, err, "outside the scalar field")
	})
}
