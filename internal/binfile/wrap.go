package binfile

import (
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
)

// WrapPoints replaces each of the key's five sources with what wrap makes of it, and
// returns the size of all their points.
func WrapPoints(key *groth16.ProvingKey, wrap func(curve.Group, curve.PointSource) curve.PointSource) (bytes int64) {
	for source, group := range map[*curve.PointSource]curve.Group{
		&key.A.Points: curve.G1, &key.B1.Points: curve.G1, &key.B2.Points: curve.G2, &key.L.Points: curve.G1, &key.H: curve.G1,
	} {
		bytes += int64((*source).Len()) * int64(key.Curve.PointSize(group))
		*source = wrap(group, *source)
	}
	return bytes
}
