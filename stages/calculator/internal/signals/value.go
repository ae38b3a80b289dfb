package signals

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/provegraph/provegraph/curve"
)

// maxDigits is far above a field element, and keeps conversion quick.
const maxDigits = 10_000

var (
	decimal         = regexp.MustCompile(`^([-+]?[0-9]+)(?:\.([0-9]+))?(?:[eE]([-+]?[0-9]+))?$`)
	radix           = regexp.MustCompile(`^[-+]?0(?:[xX][0-9a-fA-F]+|[oO][0-7]+|[bB][01]+)$`)
	alsoHexadecimal = regexp.MustCompile(`^[-+]?[0-9]+[eE][0-9]+$`)

	errFraction = errors.New("is a fraction, and signals are integers")
	errRounded  = errors.New("has an exponent, so it has probably been rounded: write all its digits in a string")
)

// parseValue returns a JSON value modulo r. Its errors follow a signal's name.
func parseValue(c curve.Curve, token jsontext.Token) (curve.Scalar, error) {
	switch token.Kind() {
	case 't':
		return curve.Scalar{1}, nil
	case 'f':
		return curve.Scalar{}, nil
	case 'n':
		return curve.Scalar{}, errors.New("is null")
	}
	text := strings.TrimSpace(token.String()) // of a number, as it was written
	if small, err := strconv.ParseUint(text, 10, 64); err == nil {
		return curve.Scalar{small}, nil
	}
	if token.Kind() == '"' && alsoHexadecimal.MatchString(text) {
		return curve.Scalar{}, errors.New("is a string of digits with an e, which may be hexadecimal or an exponent: put 0x before it, or write all its decimal digits")
	}
	v, err := parseInteger(text)
	if err != nil {
		return curve.Scalar{}, err
	}
	return c.ScalarFromBig(v), nil
}

func parseInteger(text string) (*big.Int, error) {
	switch {
	case text == "":
		return nil, errors.New("is an empty string")
	case len(text) > maxDigits:
		return nil, fmt.Errorf("is longer than the limit of %d digits", maxDigits)
	case radix.MatchString(text):
		v, _ := new(big.Int).SetString(text, 0)
		return v, nil
	}
	parts := decimal.FindStringSubmatch(text)
	switch {
	case parts == nil:
		return nil, errors.New("is not an integer: write it in decimal, or in hexadecimal after 0x, without separators")
	case parts[3] != "":
		return parseScientific(text, parts[3])
	case strings.Trim(parts[2], "0") != "":
		return nil, errFraction
	case len(parts[2]) == 3 && len(strings.TrimLeft(parts[1], "+-")) <= 3 && strings.Trim(parts[1], "+-0") != "":
		return nil, errors.New("ends in a point and three zeros, which may be thousands or decimals: write it without the point")
	}
	v, _ := new(big.Int).SetString(parts[1], 10)
	return v, nil
}

// parseScientific takes an exponent only where a float64 holds every integer.
func parseScientific(text, exponent string) (*big.Int, error) {
	const exactBits, maxExponent = 53, 400
	if e, err := strconv.Atoi(exponent); err != nil || max(e, -e) > maxExponent {
		return nil, errRounded
	}
	switch v, ok := new(big.Rat).SetString(text); {
	case !ok || !v.IsInt():
		return nil, errFraction
	case v.Num().BitLen() > exactBits:
		return nil, errRounded
	default:
		return v.Num(), nil
	}
}
