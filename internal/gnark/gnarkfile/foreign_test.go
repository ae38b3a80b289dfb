package gnarkfile

import (
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	linked "github.com/consensys/gnark"
	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/plonk"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

// requireNamed requires an input error that has each of the words, and does not call the file damaged.
func requireNamed[T any](t *testing.T, read func(string) (T, error), path string, words ...string) {
	t.Helper()
	_, err := read(path)
	require.ErrorAs(t, err, new(*groth16.InputError))
	text := strings.ReplaceAll(err.Error(), path, "")
	require.NotContains(t, text, "damaged")
	for _, word := range words {
		require.Contains(t, text, word)
	}
}

func TestOtherCurvesAreNamed(t *testing.T) {
	for _, id := range linked.Curves() {
		if gnarkview.CurveOf(id) != 0 {
			continue
		}
		name := gnarkview.Name(id)
		t.Run(name, func(t *testing.T) {
			cs, err := frontend.Compile(id.ScalarField(), r1cs.NewBuilder, new(gnarktest.Committed))
			require.NoError(t, err)
			pk, vk, err := gnark.Setup(cs)
			require.NoError(t, err)
			w, err := frontend.NewWitness(gnarktest.Root(3), id.ScalarField())
			require.NoError(t, err)
			proof, err := gnark.Prove(cs, pk, w)
			require.NoError(t, err)
			file := func(write func(io.Writer) (int64, error)) string { return save(t, t.TempDir(), encode(t, write)) }

			requireNamed(t, ReadSystem, file(cs.WriteTo), "constraint system for "+name)
			for _, path := range []string{file(pk.WriteTo), file(pk.WriteRawTo), file(func(w io.Writer) (int64, error) { return 0, pk.WriteDump(w) })} {
				requireNamed(t, readKey, path, "proving key for "+name)
				requireNamed(t, KindOf, path, "proving key for "+name)
			}
			for _, path := range []string{file(vk.WriteTo), file(vk.WriteRawTo)} {
				_, err := ReadVerifyingKey(path)
				require.Regexp(t, "not (a gnark verifying key for Groth16 on bn254 or|for) bls12-381", err)
			}
			for _, path := range []string{file(proof.WriteTo), file(proof.WriteRawTo)} {
				_, err := ReadProof(path)
				require.ErrorAs(t, err, new(*groth16.InputError))
			}
		})
	}
}

func TestAProofMayMixBothFormsOfPoints(t *testing.T) {
	point := func(size int, first byte) []byte { return append([]byte{first}, make([]byte, size-1)...) }
	// gnark's decoder takes both forms in one file. These points are at infinity.
	_, err := ParseProof(slices.Concat(point(48, 0xc0), point(192, 0x40), point(48, 0xc0), []byte{0, 0, 0, 0}, point(96, 0x40)))
	require.NoError(t, err)
}

func TestPlonkFilesAreToldFromGroth16s(t *testing.T) {
	for _, c := range curve.All() {
		t.Run(c.String(), func(t *testing.T) {
			s := gnarktest.NewPlonk(t, c, new(gnarktest.Committed))
			pk, vk := s.PK, s.VK
			proof, err := plonk.Prove(s.System, pk, s.Witness(t, gnarktest.Root(3)))
			require.NoError(t, err)
			file := func(write func(io.Writer) (int64, error)) string { return save(t, t.TempDir(), encode(t, write)) }

			requireNamed(t, readKey, file(pk.WriteTo), "proving key for PLONK")
			requireNamed(t, ReadVerifyingKey, file(vk.WriteTo), "verifying key for PLONK")
			requireNamed(t, ReadProof, file(proof.WriteTo), "proof for PLONK")
			requireNamed(t, ReadPlonkVerifyingKey, file(pk.WriteRawTo), "proving key for PLONK, not")
			requireNamed(t, OpenPlonkProvingKey, file(vk.WriteRawTo), "verifying key for PLONK, not")
			requireNamed(t, OpenPlonkProvingKey, file(gnarktest.New(t, c, new(gnarktest.Square)).PK.WriteTo), "not a gnark proving key for PLONK")

			// gnark v0.16 starts a key with a zero and its format.
			bare, _ := cutPlonkVersion(encode(t, vk.WriteTo))
			withFormat := func(format byte) string { return save(t, t.TempDir(), append([]byte{15: format}, bare...)) }
			for _, path := range []string{save(t, t.TempDir(), bare), withFormat(1)} {
				read, err := ReadPlonkVerifyingKey(path)
				require.NoError(t, err)
				require.Equal(t, encode(t, vk.WriteTo), encode(t, read.Own.WriteTo))
			}
			requireNamed(t, ReadPlonkVerifyingKey, withFormat(2), "format 2")

			whole := encode(t, pk.WriteTo)
			for _, length := range []int{100, 200, len(bare) - 1, len(bare) + 20, len(whole) - 1} {
				_, err := OpenPlonkProvingKey(save(t, t.TempDir(), whole[:length]))
				require.ErrorContains(t, err, "cut short")
			}
		})
	}
}

func TestOtherVersionsAreNamed(t *testing.T) {
	own, other := gnarktest.Versions()
	of := func(version, circuit string) gnarktest.Written {
		return gnarktest.Written{Version: version, Circuit: circuit}
	}

	t.Run("for an older format", func(t *testing.T) {
		for _, version := range []string{"v0.8.1", "v0.9.1", "v0.10.0"} {
			requireNamed(t, ReadSystem, of(version, "square").System(), "constraint system in the older format of v0.10")
		}
		for _, version := range []string{"v0.8.1", "v0.9.1"} {
			_, err := readKey(of(version, "square").ProvingKey())
			require.ErrorContains(t, err, "from a gnark before v0.10")
		}
		requireNamed(t, ReadVerifyingKey, of("v0.8.1", "square").VerifyingKey(), "gnark v0.11 or later")
		requireNamed(t, ReadVerifyingKey, of("v0.10.0", "square").VerifyingKey(), "gnark v0.11 or later")
	})
	t.Run("with the remedy, for a circuit that needs their hints", func(t *testing.T) {
		remedy := map[string]string{gnarktest.Default: "the default command", gnarktest.Newest: "provegraph-gnark-" + gnarktest.Newest}[other]
		for _, circuit := range []string{"emulated", "gkr"} {
			requireNamed(t, ReadSystem, of(other, circuit).System(), "gnark "+other+" compiled", "has gnark "+own, remedy)
		}
		requireNamed(t, ReadSystem, of("v0.11.0", "emulated").System(), "gnark v0.11.0 compiled", "compile the circuit and make its keys again")
	})
	t.Run("for a newer format", func(t *testing.T) {
		data, err := os.ReadFile(of(gnarktest.Newest, "lookup").System())
		require.NoError(t, err)
		binary.LittleEndian.PutUint64(data[8*(wordOfVersion+1):], 99)
		_, err = ReadSystem(save(t, t.TempDir(), data))
		require.NoError(t, err, "a newer version alone is no reason to refuse it")
		requireNamed(t, ReadSystem, save(t, t.TempDir(), append(data, 0)), "newer format", "gnark v0.99.3 compiled", "make build-gnark GNARK=v0.99.3")

		binary.LittleEndian.PutUint64(data[8*wordOfVersion:], 1)
		requireNamed(t, ReadSystem, save(t, t.TempDir(), data), "newer format", "gnark v1.99.3 compiled")
	})
}
