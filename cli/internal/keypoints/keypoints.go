// Package keypoints changes where a key's points come from.
package keypoints

import "github.com/provegraph/provegraph/groth16"

// Wrap replaces each of the key's five sources with what wrap makes of it, and
// returns the size of all their points.
func Wrap(key *groth16.ProvingKey, wrap func(groth16.Group, groth16.PointSource) groth16.PointSource) (bytes int64) {
	for source, group := range map[*groth16.PointSource]groth16.Group{
		&key.A.Points: groth16.G1, &key.B1.Points: groth16.G1, &key.B2.Points: groth16.G2, &key.L.Points: groth16.G1, &key.H: groth16.G1,
	} {
		bytes += int64((*source).Len()) * int64(key.Curve.PointSize(group))
		*source = wrap(group, *source)
	}
	return bytes
}
