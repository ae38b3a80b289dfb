package calculator_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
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
			require.NoError(t, c.Untraced())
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
				assert.Regexp(t, `^input.json: the calculator failed: integer divide by zero in template Checks( after line 19)?$`, err.Error())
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
	// check opens a calculator again and again, and gives each opening to use.
	check := func(t *testing.T, wasm string, options calculator.Options, use func(*calculator.Calculator)) {
		options.CacheDir = t.TempDir()
		kept := func() (string, os.FileInfo) {
			use(open(t, wasm, options))
			paths, err := filepath.Glob(filepath.Join(options.CacheDir, "*", "index"))
			require.NoError(t, err)
			require.Len(t, paths, 1)
			info, err := os.Stat(paths[0])
			require.NoError(t, err)
			return paths[0], info
		}
		path, first := kept()
		require.NoError(t, os.Link(path, filepath.Join(t.TempDir(), "held")), "so that no new file gets its number")
		_, second := kept()
		assert.True(t, os.SameFile(first, second), "it was traced again")
		require.NoError(t, os.Truncate(path, 40))
		_, mended := kept()
		assert.Equal(t, first.Size(), mended.Size())
	}
	t.Run("a trace is kept", func(t *testing.T) {
		check(t, checksWasm(newest), calculator.Options{}, func(c *calculator.Calculator) {
			require.NoError(t, c.Untraced())
			assert.Equal(t, read(t, samples.Path("checks.wtns")), wtns(t, c, checksInput("7", "3")))
		})
	})
	t.Run("so is why there is none, but not for other limits", func(t *testing.T) {
		wasm, tight := samples.Path("large.wasm"), calculator.Options{Memory: 800 << 10}
		check(t, wasm, tight, func(c *calculator.Calculator) {
			assert.ErrorContains(t, c.Untraced(), "tracing it reached the memory limit")
		})
		tight.CacheDir = t.TempDir()
		require.Error(t, open(t, wasm, tight).Untraced())
		assert.NoError(t, open(t, wasm, calculator.Options{CacheDir: tight.CacheDir}).Untraced())
	})
	t.Run("a directory that cannot be made is done without", func(t *testing.T) {
		assert.NoError(t, open(t, checksWasm(newest), calculator.Options{CacheDir: write(t, "file", nil)}).Untraced())
	})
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
