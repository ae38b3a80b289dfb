package circom

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
)

// Offsets in a BN254 zkey's header section.
const (
	headerR         = 40
	headerVariables = 72
	headerPublic    = 76
	headerDomain    = 80
	headerAlpha     = 84
)

func TestOpenKey(t *testing.T) {
	circuit := fixture.Chain
	requireProves := func(t *testing.T, path string) {
		key := openKey(t, path)
		witness, err := ReadWitness(circuit.Witness(), key)
		require.NoError(t, err)
		require.NoError(t, groth16.Verify(key.VerifyingKey, witness[1:1+key.Public], prove(t, key, witness)))
	}

	t.Run("takes sections and coefficients in any order, an unknown section and no contributions", func(t *testing.T) {
		requireProves(t, save(t, edited(t, zkeyFormat, circuit.Key(), func(b bodies) {
			delete(b, zkeyContributions)
			b[77] = []byte("odd")
			entries := chunks(b[zkeyCoefficients][4:], entrySize)
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
			b[zkeyCoefficients] = append(slices.Clone(b[zkeyCoefficients][:4]), slices.Concat(entries...)...)
		})))
	})
	t.Run("takes a file over 4 GiB", func(t *testing.T) {
		const gap = 5 << 30
		data := contents(t, circuit.Key())
		head := le.AppendUint64(appendUint32s([]byte("zkey"), 1, int(le.Uint32(data[8:]))+1, 99), gap)
		f, err := os.OpenFile(save(t, head), os.O_WRONLY, 0)
		require.NoError(t, err)
		_, err = f.WriteAt(data[frameSize:], int64(len(head))+gap)
		require.NoError(t, err)
		require.NoError(t, f.Close())
		requireProves(t, f.Name())
	})
	t.Run("leaves the verifying key usable after Close", func(t *testing.T) {
		key := openKey(t, circuit.Key())
		require.NoError(t, key.Close())
		assert.NoError(t, key.VerifyingKey.Validate())
	})

	edit := func(change func(bodies)) []byte { return edited(t, zkeyFormat, circuit.Key(), change) }
	set := func(id uint32, offset int, v uint32) []byte {
		return edit(func(b bodies) { le.PutUint32(b[id][offset:], v) })
	}
	whole := contents(t, circuit.Key())
	for cause, data := range map[string][]byte{
		"it is a witness (.wtns), not a proving key": contents(t, circuit.Witness()),
		"it is a constraint system":                  contents(t, circuit.R1CS()),
		"it is a JSON object":                        contents(t, circuit.Proof()),
		"git lfs pull":                               []byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\n"),
		"HTML":                                       []byte("\n<!DOCTYPE html><title>404</title>"),
		"gzip":                                       {0x1f, 0x8b, 8, 0},
		"it is empty":                                nil,
		"it is not a proving key":                    []byte("some other file altogether"),
		"cut short: it ends inside its header":       whole[:7],
		"cut short: section":                         whole[:len(whole)/2],
		"format version 9":                           appendUint32s([]byte("zkey"), 9, 0),
		"4294967295 sections":                        appendUint32s([]byte("zkey"), 1, 1<<32-1),
		"section 1 (protocol) twice":                 appendUint32s([]byte("zkey"), 1, 2, 1, 0, 0, 1, 0, 0),
		"PLONK":                                      set(zkeyProtocol, 0, protocolPLONK),
		"fflonk":                                     set(zkeyProtocol, 0, protocolFflonk),
		"no section 9 (H points)":                    edit(func(b bodies) { delete(b, zkeyH) }),
		"section 2 (header) is too short":            edit(func(b bodies) { b[zkeyHeader] = b[zkeyHeader][:200] }),
		"neither bn254 nor bls12-381":                set(zkeyHeader, headerR, 3),
		"base field":                                 set(zkeyHeader, 4, 3),
		"its 4000000000 points":                      set(zkeyHeader, headerVariables, 4e9),
		"4000000000 public signals":                  set(zkeyHeader, headerPublic, 4e9),
		"no power of two":                            set(zkeyHeader, headerDomain, 1000),
		"no domain of 2^30":                          set(zkeyHeader, headerDomain, 1<<30),
		"alpha: the point is not on the curve":       set(zkeyHeader, headerAlpha, 3),
		"its 4000000000 entries":                     set(zkeyCoefficients, 0, 4e9),
		"of matrix 2":                                set(zkeyCoefficients, 4, 2),
		"in row 4000000000":                          set(zkeyCoefficients, 8, 4e9),
		"variable 4000000000":                        set(zkeyCoefficients, 12, 4e9),
		"a coefficient is outside":                   set(zkeyCoefficients, 44, 4e9),
	} {
		t.Run("says "+cause, func(t *testing.T) {
			path := save(t, data)
			_, err := OpenKey(path)
			requireBadInput(t, err, path, cause)
		})
	}
	t.Run("names a missing file and a directory", func(t *testing.T) {
		dir := t.TempDir()
		_, err := OpenKey(dir)
		requireBadInput(t, err, dir, "directory")
		_, err = OpenKey(filepath.Join(dir, "none"))
		assert.ErrorIs(t, err, os.ErrNotExist)
	})
}
