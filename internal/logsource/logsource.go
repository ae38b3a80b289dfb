// Package logsource has points that are given by their discrete logarithms. Whoever has a key's
// logarithms can forge proofs, so such keys are for development only.
package logsource

import (
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// DevelopmentGamma, "dev" in ASCII, is the gamma of every key that this module sets up. Gamma need not be secret:
// the ceremonies of snarkjs and of gnark take 1. A PLONK key has it as the
// logarithm of its generator of G2. So this marks a key in every form that it is exported to.
var DevelopmentGamma = curve.Scalar{0x646576}

// DevelopmentWarning is for the user wherever such a key is used.
const DevelopmentWarning = "this key is for development only: one party drew its secrets, and with them could forge proofs"

// IsDevelopment reports whether a verifying key's gamma is that one.
func IsDevelopment(gamma2 curve.Point) bool {
	return gamma2 == gamma2.Curve().Generator(curve.G2).Mul(DevelopmentGamma)
}

// Source is a list of points in which point i is log i times the generator. A card expands
// the logarithms itself, and ReadPoints does so on the CPU.
type Source interface {
	curve.PointSource
	// ReadLogs fills dst with the logarithms from index first on.
	ReadLogs(dst []curve.Scalar, first int)
}

// New returns n points of g whose logarithms come from read, which must be safe for concurrent use.
func New(c curve.Curve, g curve.Group, n int, read func(dst []curve.Scalar, first int)) Source {
	return &source{arith.ID(c).Group(int(g)), n, read}
}

type source struct {
	group arith.Group
	n     int
	read  func(dst []curve.Scalar, first int)
}

func (s *source) Len() int                               { return s.n }
func (s *source) ReadLogs(dst []curve.Scalar, first int) { s.read(dst, first) }

func (s *source) ReadPoints(dst []byte, first int) error {
	size := s.group.PointSize()
	if err := arith.CheckRead(len(dst), size, first, s.n); err != nil {
		return err
	}
	logs := make([]curve.Scalar, len(dst)/size)
	s.read(logs, first)
	s.group.MulGenerator(dst, logs)
	return nil
}
