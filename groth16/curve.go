package groth16

import "github.com/provegraph/provegraph/curve"

// These types are defined and documented in package curve.
type (
	Curve       = curve.Curve
	Group       = curve.Group
	Scalar      = curve.Scalar
	Point       = curve.Point
	Points      = curve.Points
	PointSource = curve.PointSource
	LogSource   = curve.LogSource
	Domain      = curve.Domain
	Matrix      = curve.Matrix
)

// The supported curves, and their groups.
const (
	BN254    = curve.BN254
	BLS12381 = curve.BLS12381
	G1       = curve.G1
	G2       = curve.G2
)

// ParseCurve is [curve.Parse].
func ParseCurve(name string) (Curve, error) { return curve.Parse(name) }

// NewLogSource is [curve.NewLogSource].
func NewLogSource(c Curve, g Group, n int, read func(dst []Scalar, first int)) LogSource {
	return curve.NewLogSource(c, g, n, read)
}
