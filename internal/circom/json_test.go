package circom

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
)

func TestVerifyFiles(t *testing.T) {
	const vk, public, proof = 0, 1, 2
	circuit := fixture.Multiplier
	var clean [3]string
	for i, path := range []string{circuit.VerifyingKey(), circuit.Public(), circuit.Proof()} {
		clean[i] = string(contents(t, path))
	}
	verifyWith := func(t *testing.T, file int, text string) (string, error) {
		paths := []string{circuit.VerifyingKey(), circuit.Public(), circuit.Proof()}
		paths[file] = save(t, []byte(text))
		return paths[file], VerifyFiles(paths[vk], paths[public], paths[proof])
	}
	replace := func(file int, pattern, with string) string {
		return regexp.MustCompile(pattern).ReplaceAllString(clean[file], with)
	}
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
		return func(s string) string {
			encoded, err := unicode.UTF16(order, mark).NewEncoder().String(s)
			require.NoError(t, err)
			return encoded
		}
	}

	for form, rewrite := range map[string]func(string) string{
		"a byte-order mark":   func(s string) string { return "\ufeff" + s },
		"UTF-16":              utf16(unicode.LittleEndian, unicode.UseBOM),
		"CRLF":                strings.NewReplacer("\n", "\r\n").Replace,
		"numbers for strings": func(s string) string { return regexp.MustCompile(`"(\d+)"`).ReplaceAllString(s, "$1") },
		"hexadecimal":         strings.NewReplacer(`"33"`, `"0x21"`, `"1"`, `"0x01"`).Replace,
	} {
		t.Run("takes "+form, func(t *testing.T) {
			for file, text := range clean {
				_, err := verifyWith(t, file, rewrite(text))
				assert.NoError(t, err)
			}
		})
	}
	t.Run("takes a proof that names no curve", func(t *testing.T) {
		_, err := verifyWith(t, proof, replace(proof, `,\s*"curve": "bn128"`, ""))
		assert.NoError(t, err)
	})

	type change struct {
		file int
		text string
	}
	r := curve.BN254.Modulus()
	for what, c := range map[string]change{
		"another signal":           {public, `["34"]`},
		"a signal of r":            {public, `["` + r.String() + `"]`},
		"a negative signal":        {public, `["-33"]`},
		"a huge signal":            {public, `[` + strings.Repeat("9", 60_000) + `]`},
		"a point off the curve":    {proof, replace(proof, `"pi_a": \[\s*"\d+"`, `"pi_a": ["5"`)},
		"a coordinate that is big": {proof, replace(proof, `"pi_c": \[\s*"`, `"pi_c": ["99`)},
		"a point at infinity":      {proof, replace(proof, `"pi_a": \[[^]]*]`, `"pi_a": ["0", "1", "0"]`)},
		"a projective point":       {proof, replace(proof, `"1"`, `"2"`)},
	} {
		t.Run("finds the proof invalid with "+what, func(t *testing.T) {
			_, err := verifyWith(t, c.file, c.text)
			assert.ErrorIs(t, err, groth16.ErrInvalidProof)
			var input *groth16.InputError
			assert.NotErrorAs(t, err, &input)
		})
	}
	for cause, c := range map[string]change{
		"it is a JSON object, not a JSON list":                      {public, clean[proof]},
		"it is a JSON list, not a JSON":                             {proof, clean[public]},
		`it is not a JSON verification key: it has no "vk_alpha_1"`: {vk, clean[proof]},
		`it is not a JSON proof: it has no "pi_a"`:                  {proof, clean[vk]},
		"it is a proving key":                                       {vk, string(contents(t, circuit.Key()))},
		`it has no "pi_a"`:                                          {proof, `{"secret": 1}`},
		`it has no "pi_c"`:                                          {proof, replace(proof, "pi_c", "PI_C")},
		"it is empty":                                               {public, "\n"},
		"it is not a JSON list":                                     {public, "null"},
		"cut short":                                                 {proof, clean[proof][:300]},
		"JSON has no comments":                                      {public, "// signals\n[]"},
		"line 2, column 7":                                          {public, "[\n \"33\",]"},
		"2 public signals but the key expects 1":                    {public, `["33", "1"]`},
		"signal 1: expected a whole number":                         {public, `[""]`},
		"expected a whole number":                                   {public, `[null]`},
		"rounded":                                                   {public, `[3.3e+76]`},
		`protocol "plonk"`:                                          {vk, replace(vk, "groth16", "plonk")},
		`unknown curve "mnt4"`:                                      {vk, replace(vk, "bn128", "mnt4")},
		"for bls12-381 but the key is for bn254":                    {proof, string(contents(t, fixture.ChainBLS.Proof()))},
		"nPublic is 2 but IC has points for 1":                      {vk, replace(vk, `"nPublic": 1`, `"nPublic": 2`)},
		"alpha: the point is not on the curve":                      {vk, replace(vk, `"vk_alpha_1": \[\s*"\d+"`, `"vk_alpha_1": ["5"`)},
		"IC[0]: a coordinate is not in the base field":              {vk, replace(vk, `"IC": \[\s*\[\s*"`, `"IC": [["99`)},
	} {
		t.Run("says "+cause, func(t *testing.T) {
			path, err := verifyWith(t, c.file, c.text)
			requireBadInput(t, err, path, cause)
		})
	}
	t.Run("refuses a file over the limit", func(t *testing.T) {
		path := save(t, []byte("{"))
		require.NoError(t, os.Truncate(path, 64<<20+1))
		_, err := ReadVerifyingKey(path)
		requireBadInput(t, err, path, "limit of 64 MiB")
	})
}

func TestWriteJSON(t *testing.T) {
	t.Run("writes no signals as an empty list", func(t *testing.T) {
		assert.Equal(t, "[]", string(written(t, WritePublic, nil)))
	})
	t.Run("writes infinity so that it reads back", func(t *testing.T) {
		for _, c := range curve.All() {
			proof := groth16.Proof{A: c.Infinity(curve.G1), B: c.Infinity(curve.G2), C: c.Generator(curve.G1)}
			again, err := parseProof(written(t, WriteProof, proof), c)
			require.NoError(t, err)
			assert.Equal(t, proof, again)
		}
	})
}
