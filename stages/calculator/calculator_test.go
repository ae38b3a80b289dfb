package calculator_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/calculator"
)

func TestWitnessIsSnarkjsByteForByte(t *testing.T) {
	for _, circuit := range fixture.Circuits() {
		t.Run(string(circuit), func(t *testing.T) {
			c := open(t, circuit.Path("circuit.wasm"), calculator.Options{})
			assert.Equal(t, read(t, circuit.Witness()), wtns(t, c, string(read(t, circuit.Path("input.json")))))
		})
	}
}

func TestEveryCircom2(t *testing.T) {
	for _, version := range []string{"2.0.3", "2.0.6", "2.0.8", "2.1.6", newest} {
		t.Run(version, func(t *testing.T) {
			var log bytes.Buffer
			c := open(t, checksWasm(version), calculator.Options{Log: &log, Symbols: samples.Path("checks.sym")})
			t.Run("gives snarkjs's witness and logs a line", func(t *testing.T) {
				assert.Equal(t, read(t, samples.Path("checks.wtns")), wtns(t, c, string(read(t, samples.Path("checks.json")))))
				assert.Equal(t, "7\n", log.String())
			})
			t.Run("names the template and line of a failed constraint", func(t *testing.T) {
				_, err := parse(t, c, checksInput("0", "1")).Witness(t.Context())
				require.ErrorIs(t, err, stages.ErrUnsatisfied)
				failed, ok := errors.AsType[*calculator.AssertionError](err)
				require.True(t, ok)
				assert.Equal(t, "NonZero", failed.Template)
				assert.Equal(t, 7, failed.Line)
				assert.Regexp(t, `^input.json: an assertion failed in template NonZero at line 7(, from Checks at line 19)?$`, err.Error())
			})
			t.Run("refuses wrong lengths that add up", func(t *testing.T) {
				_, err := c.ParseInput("", []byte(`{"values": [1, 2, 3], "divisor": [4, 5], "rounds": 1}`))
				assert.ErrorContains(t, err, `signal "values" has 3 values, and the circuit takes 4`)
			})
			t.Run("names a missing signal", func(t *testing.T) {
				_, err := c.ParseInput("", []byte(`{"values": [1, 2, 3, 4], "divisor": 4}`))
				assert.ErrorContains(t, err, `signal "rounds" is missing`)
			})
			t.Run("survives a division by zero", func(t *testing.T) {
				_, err := parse(t, c, `{"values": [1, 2, 0, 4], "divisor": 4, "rounds": 1}`).Witness(t.Context())
				assert.ErrorAs(t, err, new(*groth16.InputError))
				assert.EqualError(t, err, "input.json: the calculator failed: integer divide by zero")
			})
		})
	}
}

func TestAssertionInFunction(t *testing.T) {
	c := open(t, samples.Path("function.wasm"), calculator.Options{})
	for _, depth := range []string{"0", "100"} {
		_, err := parse(t, c, `{"depth": `+depth+`, "in": 0}`).Witness(t.Context())
		failed, ok := errors.AsType[*calculator.AssertionError](err)
		require.True(t, ok)
		assert.Equal(t, "Caller", failed.Template)
		assert.Equal(t, 13, failed.Line)
		assert.EqualError(t, err, "input.json: an assertion failed in function nonZero at line 5, from Caller at line 13")
	}
}

func TestOpenRefuses(t *testing.T) {
	const header = "\x00asm\x01\x00\x00\x00"
	const most, tooLong = "\xff\xff\xff\xff\x0f", "more than the file holds"
	good := read(t, checksWasm(newest))
	prime := []byte("\x01\x00\x00\xf0\x93\xf5\xe1\x43")
	for name, c := range map[string]struct{ code, want string }{
		"circom 1": {header + "\x01\x0a\x01\x60\x06\x7f\x7f\x7f\x7f\x7f\x7f\x00" +
			"\x02\x1f\x02\x03env\x06memory\x02\x00\x01\x07runtime\x05error\x00\x00", "from circom 1, which is not supported"},
		"too many imports":    {header + "\x02\x05" + most, tooLong},
		"too many parameters": {header + "\x01\x07\x01\x60" + most, tooLong},
		"too many locals":     {header + "\x0a\x0a\x01\x08\x01" + most + "\x7f\x0b", tooLong},
		"too large a table":   {header + "\x04\x08\x01\x70\x00" + most, tooLong},
		"too much data":       {header + "\x0b\x0a\x01\x00\x41\x00\x0b" + most, tooLong},
		"too many names":      {header + "\x00\x0c\x04name\x01\x05" + most, "not a witness calculator"},
		"another program":     {header, "not a witness calculator"},
		"a cut file":          {string(good[:len(good)/2]), "damaged or cut short"},
		"another field":       {string(bytes.ReplaceAll(good, prime, []byte("anything"))), "neither bn254 nor bls12-381"},
		"an input":            {`{"a": 1}`, "it is a JSON object, not a WebAssembly program"},
		"a Git LFS pointer":   {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := calculator.Open(t.Context(), write(t, "c.wasm", []byte(c.code)), calculator.Options{})
			assert.ErrorAs(t, err, new(*groth16.InputError))
			assert.ErrorContains(t, err, c.want)
		})
	}
}

// onWrite is a writer that only calls itself.
type onWrite func()

func (f onWrite) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestLimits(t *testing.T) {
	t.Run("an endless calculation ends at the time limit", func(t *testing.T) {
		c := open(t, checksWasm(newest), calculator.Options{Timeout: 20 * time.Millisecond})
		_, err := parse(t, c, checksInput("1", endless)).Witness(t.Context())
		assert.ErrorContains(t, err, "stopped at its time limit of 20ms")
		assert.NotErrorAs(t, err, new(*groth16.InputError))
	})
	t.Run("a cancellation ends one calculation and spares the next", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		c := open(t, checksWasm(newest), calculator.Options{Log: onWrite(cancel)})
		_, err := parse(t, c, checksInput("1", endless)).Witness(ctx)
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, read(t, samples.Path("checks.wtns")), wtns(t, c, checksInput("7", "3")))
	})
	t.Run("a circuit that cannot fit is refused at once", func(t *testing.T) {
		_, err := calculator.Open(t.Context(), checksWasm(newest), calculator.Options{Memory: 1 << 16})
		assert.ErrorContains(t, err, "needs at least 704 KiB, and its memory limit is 64 KiB")
	})
	t.Run("variables grow up to the memory limit", func(t *testing.T) {
		_, err := parse(t, open(t, samples.Path("large.wasm"), calculator.Options{Memory: 2 << 20}), `{"in": 1000}`).Witness(t.Context())
		assert.ErrorContains(t, err, "reached its memory limit of 2.0 MiB")
		assert.Equal(t, read(t, samples.Path("large.wtns")), wtns(t, open(t, samples.Path("large.wasm"), calculator.Options{}), `{"in": 1000}`))
	})
	t.Run("a closed calculator refuses work", func(t *testing.T) {
		c := open(t, checksWasm(newest), calculator.Options{})
		in := parse(t, c, checksInput("1", "1"))
		require.NoError(t, c.Close())
		_, err := in.Witness(t.Context())
		assert.ErrorContains(t, err, "closed")
		_, err = c.ParseInput("", []byte(checksInput("1", "1")))
		assert.ErrorContains(t, err, "closed")
	})
}

func TestCache(t *testing.T) {
	works := func(t *testing.T, dir string) {
		c := open(t, checksWasm(newest), calculator.Options{CacheDir: dir})
		assert.Equal(t, read(t, samples.Path("checks.wtns")), wtns(t, c, checksInput("7", "3")))
	}
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o700))
	entries := func(t *testing.T) []string {
		paths, err := filepath.Glob(filepath.Join(dir, "*", "*", "*"))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		return paths
	}
	works(t, dir)
	t.Run("a second opening reuses the entries", func(t *testing.T) {
		before, err := os.Stat(entries(t)[0])
		require.NoError(t, err)
		works(t, dir)
		after, err := os.Stat(entries(t)[0])
		require.NoError(t, err)
		assert.True(t, os.SameFile(before, after))
	})
	t.Run("damaged entries are replaced", func(t *testing.T) {
		for _, path := range entries(t) {
			require.NoError(t, os.Truncate(path, 40))
		}
		works(t, dir)
		works(t, dir)
		assert.Greater(t, len(read(t, entries(t)[0])), 40)
	})
	t.Run("another calculator's entry is not taken", func(t *testing.T) {
		other := filepath.Join(dir, "other")
		defer func() { _ = os.RemoveAll(other) }()
		own := entries(t)[0]
		open(t, fixture.Multiplier.Path("circuit.wasm"), calculator.Options{CacheDir: other})
		foreign, err := filepath.Glob(filepath.Join(other, "*", "*", "*"))
		require.NoError(t, err)
		require.NoError(t, os.Rename(foreign[0], own))
		works(t, dir)
	})
	t.Run("an entry that others can write is replaced", func(t *testing.T) {
		file := entries(t)[0]
		for _, path := range []string{file, filepath.Dir(file), filepath.Dir(filepath.Dir(file))} {
			planted := filepath.Join(filepath.Dir(file), "planted")
			require.NoError(t, os.WriteFile(planted, nil, 0o600))
			require.NoError(t, os.Chmod(path, 0o770))
			works(t, dir)
			assert.Equal(t, []string{file}, entries(t))
		}
	})
	t.Run("a cache below a directory that others can write is not used", func(t *testing.T) {
		shared := filepath.Join(t.TempDir(), "shared")
		cache, link := filepath.Join(shared, "cache"), filepath.Join(t.TempDir(), "link")
		require.NoError(t, errors.Join(os.MkdirAll(cache, 0o700), os.Chmod(shared, 0o777), os.Symlink(cache, link)))
		works(t, cache)
		works(t, link)
		assert.NoError(t, os.Remove(cache), "it is not empty")
	})
	t.Run("entries go after 30 days without use, and nothing else does", func(t *testing.T) {
		used := filepath.Dir(filepath.Dir(entries(t)[0]))
		stale, recent, foreign := filepath.Join(dir, strings.Repeat("a", 64)), filepath.Join(dir, strings.Repeat("b", 64)), filepath.Join(dir, "notes")
		for path, days := range map[string]int{used: 31, stale: 31, recent: 29, foreign: 31} {
			require.NoError(t, os.MkdirAll(path, 0o700))
			require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -days)))
		}
		works(t, dir)
		left, err := filepath.Glob(filepath.Join(dir, "*"))
		require.NoError(t, err)
		assert.ElementsMatch(t, []string{used, recent, foreign}, left)
	})
	t.Run("a directory that cannot be made is done without", func(t *testing.T) { works(t, write(t, "file", nil)) })
}

// FuzzOpen holds that a program is either refused as such, or can describe itself.
func FuzzOpen(f *testing.F) {
	f.Add(read(f, checksWasm(newest)))
	f.Add(firstGraph())
	f.Add(busGraph(curve.BN254))
	f.Add([]byte("\x00asm\x01\x00\x00\x00\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00\x04\x04\x01\x70\x00\x01\x05\x03\x01\x00\x01" +
		"\x07\x05\x01\x01f\x00\x00\x09\x07\x01\x00\x41\x00\x0b\x01\x00\x0a\x06\x01\x04\x01\x02\x7f\x0b\x0b\x07\x01\x00\x41\x00\x0b\x01x"))
	f.Fuzz(func(t *testing.T, code []byte) {
		path := write(t, "circuit.wasm", code)
		c, err := calculator.Open(t.Context(), path, calculator.Options{Timeout: time.Second, Memory: 64 << 20})
		if err != nil {
			require.ErrorContains(t, err, path+": ")
			return
		}
		assert.Positive(t, c.Info().Variables)
		require.NoError(t, c.Close())
	})
}
