package circom

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"strings"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// rangeError marks a number or a point that is well formed but cannot be part
// of a valid proof.
type rangeError struct{ error }

// readJSON reads a file as UTF-8 and parses it. Except in a verifying key, a
// rangeError means an invalid proof rather than bad input.
func readJSON[T any](path string, kind inputfile.Kind, parse func([]byte) (T, error)) (T, error) {
	var none T
	text, err := readText(path, kind)
	if err != nil {
		return none, inputError(path, err)
	}
	value, err := parse(text)
	if _, outOfRange := errors.AsType[rangeError](err); outOfRange && kind != inputfile.VerifyingKey {
		return none, fmt.Errorf("%s: %w: %w", path, groth16.ErrInvalidProof, err)
	}
	if err != nil {
		return none, inputError(path, err)
	}
	return value, nil
}

func readText(path string, kind inputfile.Kind) ([]byte, error) {
	f, size, err := inputfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return inputfile.ReadJSON(f, size, kind)
}

// unmarshal parses a whole file of valid JSON. Its error quotes nothing, because
// the file may be a circuit's secret input given by mistake.
func unmarshal[T any](text []byte, kind inputfile.Kind) (T, error) {
	var value T
	if json.Unmarshal(text, &value) != nil || string(bytes.TrimSpace(text)) == "null" {
		return value, inputfile.WrongKind(text, kind)
	}
	return value, nil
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
