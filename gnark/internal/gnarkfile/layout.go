package gnarkfile

import (
	"github.com/consensys/gnark-crypto/ecc"

	"github.com/provegraph/provegraph/groth16"
)

// layout is how gnark writes a curve's points.
type layout struct {
	id         ecc.ID
	g1, g2     int  // the sizes of uncompressed points
	compressed byte // a point is compressed if its first byte has one of these bits
}

// layouts has every curve on which gnark has had Groth16, so that a file for an
// unsupported one can be named. Where two have the same sizes, a walk finds the first.
var layouts = []layout{
	{ecc.BN254, 64, 128, 0b1100_0000},
	{ecc.BLS12_381, 96, 192, 0b1000_0000},
	{ecc.BLS12_377, 96, 192, 0b1000_0000},
	{ecc.BW6_761, 192, 192, 0b1000_0000},
	{ecc.BW6_633, 160, 160, 0b1000_0000},
	{ecc.BLS24_315, 80, 320, 0b1000_0000},
	{ecc.BLS24_317, 80, 320, 0b1000_0000},
}

func (l layout) pointSize(g groth16.Group) int {
	if g == groth16.G1 {
		return l.g1
	}
	return l.g2
}

// scalarSize is a whole number of 64-bit words.
func (l layout) scalarSize() int { return (l.id.ScalarField().BitLen() + 63) / 64 * 8 }

// layoutOf returns the first layout with which walk ends exactly with the data. One that finds both
// compressed and raw points comes last: gnark reads such a file but never writes one, and the
// points of another curve can look like it by chance.
func layoutOf(data []byte, walk func(*cursor)) (mixed layout, found bool) {
	for _, l := range layouts {
		c := cursor{rest: data, layout: l}
		switch walk(&c); {
		case c.end() != nil:
		case !c.sawCompressed || !c.sawRaw:
			return l, true
		case !found:
			mixed, found = l, true
		}
	}
	return mixed, found
}
