package calculator_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/stages/calculator"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	samples = fixture.Circuit("calculators")
	newest  = "2.2.3"
	endless = `"-1"` // rounds
)

func checksWasm(version string) string { return samples.Path("checks-" + version + ".wasm") }

// checksInput returns an input of checks.circom with that divisor and rounds.
func checksInput(divisor, rounds string) string {
	return fmt.Sprintf(`{"values": [[3, 5], [2, 9]], "divisor": %s, "rounds": %s}`, divisor, rounds)
}

func open(tb testing.TB, path string, options calculator.Options) *calculator.Calculator {
	tb.Helper()
	c, err := calculator.Open(tb.Context(), path, options)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, c.Close()) })
	return c
}

func parse(t *testing.T, c *calculator.Calculator, text string) *calculator.Input {
	t.Helper()
	in, err := c.ParseInput("input.json", []byte(text))
	require.NoError(t, err)
	return in
}

// wtns returns the file that an input gives.
func wtns(t *testing.T, c *calculator.Calculator, text string) []byte {
	t.Helper()
	values, err := parse(t, c, text).Witness(t.Context())
	require.NoError(t, err)
	var file bytes.Buffer
	require.NoError(t, circom.WriteWitness(&file, c.Info().Curve, values))
	return file.Bytes()
}

func read(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	require.NoError(tb, err)
	return data
}

func write(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}
