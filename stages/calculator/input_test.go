package calculator_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/stages/calculator"
)

func TestValuesAreReadExactly(t *testing.T) {
	c := open(t, fixture.Linear.Path("circuit.wasm"), calculator.Options{})
	r := curve.BN254.Modulus()
	plus := func(n int64) string { return new(big.Int).Add(r, big.NewInt(n)).String() }
	for text, want := range map[string]string{
		`9007199254740993`: "9007199254740993", plus(-2): plus(-2), `"` + plus(5) + `"`: "5",
		`-1`: plus(-1), `"-0x10"`: plus(-16), `"0XfF"`: "255", `"0b101"`: "5", `"0o17"`: "15", `"010"`: "10", `" +7\t"`: "7",
		`true`: "1", `false`: "0", `12.0`: "12", `1.5e3`: "1500", `[[4]]`: "4", `"0x10000000000000000"`: "18446744073709551616",
	} {
		t.Run(text, func(t *testing.T) {
			witness, err := parse(t, c, `{"a": `+text+`, "b": 0}`).Witness(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want, witness[1].Big().String())
		})
	}
}

func TestEveryFormOfAnInputGivesTheSameWitness(t *testing.T) {
	var log bytes.Buffer
	c := open(t, samples.Path("buses.wasm"), calculator.Options{Log: &log})
	clean := string(read(t, samples.Path("buses.json")))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"objects for buses": clean,
		"a byte-order mark": "\ufeff" + clean,
		"UTF-16":            utf16,
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"flat lists":        `{"scale": 11, "path": [1, 2, 3, 4, 5, 6], "corners": [[7, 8], [9, 10]]}`,
		"qualified names":   `{"path.points[0].x": 1, "path.points[0].y": 2, "path.points[1]": {"x": 3, "y": 4}, "path.weights": [5, 6], "corners[0].x": 7, "corners[0].y": 8, "corners[1]": {"x": 9, "y": 10}, "scale": 11}`,
	} {
		t.Run(name, func(t *testing.T) {
			log.Reset()
			assert.Equal(t, read(t, samples.Path("buses.wtns")), wtns(t, c, text))
			assert.Equal(t, "area 10 of 2\n", log.String())
		})
	}
}

const secret = "7654321"

var badInputs = map[string]struct{ text, want string }{
	"a missing signal":       {`{"path": [1,2,3,4,5,6], "corners": [1,2,3,4]}`, `signal "scale" is missing`},
	"missing fields":         {`{"path": [1,2,3,4,5,6], "corners": [{"x": 1}], "scale": 1}`, `signals "corners[0].y", "corners[1].x" and "corners[1].y" are missing`},
	"nothing":                {`{}`, `"path.weights" and 5 more are missing`},
	"an unknown signal":      {`{"Scale": SECRET}`, `signal "Scale" is not an input of the circuit (did you mean "scale"?)`},
	"an output":              {`{"out": SECRET}`, `signal "out" is not an input`},
	"a bus too many":         {`{"corners": [{"x": 1}, {"x": 1}, {"x": 1}]}`, `signal "corners[2].x" is not an input`},
	"a duplicate":            {`{"scale": SECRET, "scale": SECRET}`, `signal "scale" is given twice`},
	"a duplicate bus":        {`{"path": {"weights": [1,2]}, "path": {"points": [1,2,3,4]}}`, `signal "path" is given twice`},
	"a field after its bus":  {`{"path": [1,2,3,4,5,6], "path.weights": [1,2]}`, `signal "path.weights" is given twice`},
	"a bus after its field":  {`{"path.weights": [1,2], "path": [1,2,3,4,5,6]}`, `signal "path" is given twice`},
	"a short list":           {`{"path": {"weights": [SECRET]}}`, `signal "path.weights" has 1 value, and the circuit takes 2`},
	"a long list":            {`{"scale": [1, 2, SECRET]}`, `signal "scale" has 3 values, and the circuit takes 1`},
	"an empty list":          {`{"scale": []}`, `signal "scale" has 0 values`},
	"an empty object":        {`{"path": {}}`, `signal "path" is an empty object`},
	"objects among numbers":  {`{"corners": [1, {"x": 1}]}`, `signal "corners" mixes objects and numbers`},
	"an empty string":        {`{"corners": [[1, 2], [3, ""]]}`, `signal "corners[1][1]" is an empty string`},
	"null":                   {`{"scale": null}`, `signal "scale" is null`},
	"a fraction":             {`{"scale": SECRET.5}`, `signal "scale" is a fraction`},
	"a rounded number":       {`{"scale": 1.SECRETe+30}`, `signal "scale" has an exponent`},
	"a huge exponent":        {`{"scale": 1e999999999}`, `signal "scale" has an exponent`},
	"a point for thousands":  {`{"scale": "12.000"}`, `may be thousands or decimals`},
	"hexadecimal without 0x": {`{"scale": "SECRETff"}`, `signal "scale" is not an integer`},
	"too many digits":        {`{"scale": "` + strings.Repeat("9", 10_001) + `"}`, `limit of 10000 digits`},
	"deep nesting":           {`{"scale": ` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + `}`, `nested more than 64 deep`},
	"a trailing comma":       {"{\n\"scale\": SECRET,\n}", `line 3, column 1: JSON has no comma after the last element`},
	"a Markdown fence":       {"```json\n{}\n```", `remove the Markdown fence`},
	"NaN":                    {`{"scale": NaN}`, `NaN and Infinity are no integers`},
	"two inputs":             {`{"scale": SECRET} {}`, `a file holds one`},
	"a cut file":             {`{"scale": "SECRET`, `cut short`},
	"a list":                 {`[SECRET]`, `not a JSON object of input signals`},
	"a number":               {`SECRET`, `not a JSON object of input signals`},
	"a witness":              {"wtns\x02", `it is a witness (.wtns)`},
	"an empty file":          {``, `it is empty`},
}

func TestBadInputNamesTheCauseAndNoValue(t *testing.T) {
	c := open(t, samples.Path("buses.wasm"), calculator.Options{})
	for name, bad := range badInputs {
		t.Run(name, func(t *testing.T) {
			_, err := c.ParseInput("input.json", []byte(strings.ReplaceAll(bad.text, "SECRET", secret)))
			require.ErrorAs(t, err, new(*groth16.InputError))
			assert.ErrorContains(t, err, bad.want)
			assert.NotContains(t, err.Error(), secret)
		})
	}
	t.Run("a vast list", func(t *testing.T) {
		_, err := c.ParseInput("", []byte(`{"scale": [`+strings.Repeat("1,", 200_000)+`1]}`))
		assert.ErrorContains(t, err, `signal "scale" has over 100001 values, and the circuit takes 1`)
	})
	t.Run("a file over the limit", func(t *testing.T) {
		path := write(t, "input.json", []byte("{"))
		require.NoError(t, os.Truncate(path, 64<<20+1))
		_, err := c.ReadInput(path)
		assert.ErrorContains(t, err, "over the limit of 64 MiB")
	})
}

func TestMissingSignal(t *testing.T) {
	wasm := write(t, "checks_js/checks.wasm", read(t, checksWasm(newest)))
	c := open(t, wasm, calculator.Options{})
	symbols := filepath.Join(filepath.Dir(wasm), "..", "checks.sym")
	for _, step := range []struct{ name, symbols, want string }{
		{"is counted without a .sym file", "", "it gives 5 of the circuit's 6 input values"},
		{"is counted with another circuit's", "buses.sym", "it gives 5 of the circuit's 6 input values"},
		{"is named from the one where circom puts it", "checks.sym", `signal "divisor" is missing`},
	} {
		t.Run(step.name, func(t *testing.T) {
			if step.symbols != "" {
				require.NoError(t, os.WriteFile(symbols, read(t, samples.Path(step.symbols)), 0o600))
			}
			_, err := c.ParseInput("", []byte(`{"values": [1, 2, 3, 4], "rounds": 1}`))
			assert.ErrorContains(t, err, step.want)
		})
	}
}

// FuzzInput holds that an input is either refused as such, or complete.
func FuzzInput(f *testing.F) {
	c := open(f, samples.Path("buses.wasm"), calculator.Options{})
	f.Add(read(f, samples.Path("buses.json")))
	f.Add(fmt.Appendf(nil, `{"path": [true, -2, "0x3", 4e1, 5.0, %v], "corners": [[7, 8], [9, 1]], "scale": 1}`, curve.BN254.Modulus()))
	for _, bad := range badInputs {
		f.Add([]byte(strings.ReplaceAll(bad.text, "SECRET", secret)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		in, err := c.ParseInput("", text)
		if _, refused := errors.AsType[*groth16.InputError](err); refused {
			return
		}
		require.NoError(t, err)
		w, err := in.Witness(t.Context())
		require.NoError(t, err)
		// The circuit runs only once its last input is set: area = x * y + weight.
		area := new(big.Int).Mul(w[2].Big(), w[3].Big())
		require.Zero(t, curve.BN254.ScalarFromBig(area.Add(area, w[4].Big())).Big().Cmp(w[8].Big()))
	})
}
