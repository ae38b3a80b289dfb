package circom

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/big"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// rangeError marks a number or a point that is well formed but cannot be part
// of a valid proof.
type rangeError struct{ error }

// jsonSource is a file or a text in memory, and what errors call it.
type jsonSource struct {
	name string
	read func(inputfile.Kind) ([]byte, error)
}

func jsonFile(path string) jsonSource {
	return jsonSource{path, func(kind inputfile.Kind) ([]byte, error) { return inputfile.ReadJSONFile(path, kind) }}
}

func jsonText(name string, text []byte) jsonSource {
	return jsonSource{name, func(kind inputfile.Kind) ([]byte, error) {
		return inputfile.ReadJSON(bytes.NewReader(text), int64(len(text)), kind)
	}}
}

// readJSON reads a source as UTF-8 and parses it. Except in a verifying key, a
// rangeError means an invalid proof rather than bad input.
func readJSON[T any](source jsonSource, kind inputfile.Kind, parse func([]byte) (T, error)) (T, error) {
	var none T
	text, err := source.read(kind)
	if err != nil {
		return none, binfile.Blame(source.name, err)
	}
	value, err := parse(text)
	if _, outOfRange := errors.AsType[rangeError](err); outOfRange && kind != keyKind {
		return none, fmt.Errorf("%s: %w: %w", source.name, groth16.ErrInvalidProof, err)
	}
	if err != nil {
		return none, binfile.Blame(source.name, err)
	}
	return value, nil
}

// elements yields the elements of a list that is known to be valid JSON. It
// copies none, so a list of any length takes no memory.
func elements(list []byte) iter.Seq2[int, json.RawMessage] {
	return func(yield func(int, json.RawMessage) bool) {
		tokens := inputfile.JSONTokens(list, jsontext.AllowDuplicateNames(true))
		_, _ = tokens.ReadToken() // the opening bracket
		for i := 0; ; i++ {
			// The closing bracket is no value, so it gives an error.
			if value, err := tokens.ReadValue(); err != nil || !yield(i, json.RawMessage(value)) {
				return
			}
		}
	}
}

func countElements(list []byte) (count int) {
	for range elements(list) {
		count++
	}
	return count
}

func writeJSON[T any](w io.Writer, value T) error {
	text, err := json.MarshalIndent(value, "", " ")
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

var (
	integerPattern  = regexp.MustCompile(`^([-+]?)(?:0*([0-9]+)(?:\.0+)?|0[xX]0*([0-9a-fA-F]+))$`)
	exponentPattern = regexp.MustCompile(`^-?[0-9.]+[eE][-+]?[0-9]+$`)
)

// parseInteger reads a JSON number or string exactly, in decimal or after 0x.
func parseInteger(raw json.RawMessage) (*big.Int, error) {
	const maxDigits = 128 // more than any field element has
	text := string(raw)
	if json.Unmarshal(raw, &text) == nil {
		text = strings.TrimSpace(text)
	}
	match := integerPattern.FindStringSubmatch(text)
	if match == nil {
		if exponentPattern.MatchString(text) {
			return nil, errors.New("a number has an exponent, so it has probably been rounded: write all its digits in a string")
		}
		return nil, errors.New("expected a whole number")
	}
	digits, base := match[2], 10
	if digits == "" {
		digits, base = match[3], 16
	}
	if len(digits) > maxDigits || match[1] == "-" && digits != "0" {
		return nil, rangeError{errors.New("a number is outside the field")}
	}
	v, _ := new(big.Int).SetString(digits, base)
	return v, nil
}
