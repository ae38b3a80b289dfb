package circom

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/provegraph/provegraph/curve"
)

// snarkjs writes a point as [x, y, z], with z = 1, or 0 for infinity. In G2
// each coordinate is a pair, real part first.

func parsePoint(c curve.Curve, g curve.Group, name string, raw json.RawMessage) (curve.Point, error) {
	if raw == nil {
		return curve.Point{}, fmt.Errorf("it has no %q", name)
	}
	numbers, err := parseCoordinates(g, raw)
	if err != nil {
		return curve.Point{}, fmt.Errorf("%s: %w", name, err)
	}
	p, err := pointOf(c, g, numbers)
	if err != nil {
		return p, fmt.Errorf("%s: %w", name, rangeError{err})
	}
	return p, nil
}

func parseCoordinates(g curve.Group, raw json.RawMessage) ([]*big.Int, error) {
	const maxPointText = 1 << 16
	var parts []json.RawMessage
	if len(raw) > maxPointText || json.Unmarshal(raw, &parts) != nil || len(parts) < 2 || len(parts) > 3 {
		return nil, errors.New("expected a list of three coordinates")
	}
	if g == curve.G2 {
		var halves []json.RawMessage
		for _, part := range parts {
			var pair []json.RawMessage
			if json.Unmarshal(part, &pair) != nil || len(pair) != 2 {
				return nil, errors.New("expected each coordinate to be a pair of numbers")
			}
			halves = append(halves, pair...)
		}
		parts = halves
	}
	numbers := make([]*big.Int, len(parts))
	for i, part := range parts {
		var err error
		if numbers[i], err = parseInteger(part); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

func pointOf(c curve.Curve, g curve.Group, numbers []*big.Int) (curve.Point, error) {
	xy, z := numbers[:2*g], numbers[2*g:] // a coordinate of G1 is 1 number, and of G2 is 2
	data, err := groupOf(c, g).FromCoordinates(xy)
	if err != nil {
		return curve.Point{}, err
	}
	if len(z) > 0 {
		if z[0].BitLen() > 1 || g == curve.G2 && z[1].Sign() != 0 {
			return curve.Point{}, errors.New("the third coordinate is neither 0 nor 1")
		}
		if z[0].Sign() == 0 {
			return c.Infinity(g), nil
		}
	}
	return c.PointFromBytes(g, data)
}

func formatG1(p curve.Point) []string {
	if p.IsInfinity() {
		return []string{"0", "1", "0"}
	}
	return append(decimals(p.Curve(), p.Bytes()), "1")
}

func formatG2(p curve.Point) [][]string {
	if p.IsInfinity() {
		return [][]string{{"0", "0"}, {"1", "0"}, {"0", "0"}}
	}
	return append(chunks(decimals(p.Curve(), p.Bytes()), 2), []string{"1", "0"})
}

// decimals formats the base field elements in b.
func decimals(c curve.Curve, b []byte) []string {
	var out []string
	for _, v := range groupOf(c, curve.G1).Coordinates(b) {
		out = append(out, v.String())
	}
	return out
}

func chunks[T any](s []T, n int) [][]T { return slices.Collect(slices.Chunk(s, n)) }
