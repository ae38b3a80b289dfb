package gnarkview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"github.com/consensys/gnark"
	"github.com/consensys/gnark/constraint/solver"
)

// Module starts the name of every package and hint of gnark's.
const Module = "github.com/consensys/gnark/"

// defaultVersion is the gnark of go.mod, and so of the default command.
var defaultVersion = semver.Version{Minor: 14}

// Reworked reports whether a gnark is v0.15 or later. That version changed the hints
// of its gadgets, added batch inversion, and gave its solver fast hints.
func Reworked(v semver.Version) bool { return v.GE(semver.Version{Minor: 15}) }

// steadyPackages are those whose hints do the same from gnark v0.11 to v0.16. The
// hints for emulated fields, curves, pairings and GKR do not.
var steadyPackages = []string{
	"constraint/solver", "frontend/cs", "internal/hints", "std/conversion", "std/hash/sha3", "std/internal/logderivarg",
	"std/math/bits", "std/math/bitslice", "std/math/cmp", "std/math/uints", "std/rangecheck", "std/selector",
}

// NeedsOwnVersion reports whether any of a circuit's hints is one of gnark's that
// another version may lack, or compute differently.
func NeedsOwnVersion(hints map[solver.HintID]string) bool {
	for _, name := range hints {
		name, gnarks := strings.CutPrefix(name, Module)
		if path, _, _ := strings.Cut(name, "."); gnarks && !slices.Contains(steadyPackages, path) {
			return true
		}
	}
	return false
}

// Advice says how to prove a circuit that another version of gnark compiled.
func Advice(compiled semver.Version) string {
	var remedy string
	switch {
	case Reworked(compiled):
		remedy = fmt.Sprintf("prove it with the command provegraph-gnark-v%v, which `make build-gnark GNARK=v%[1]v` builds "+
			"(the archive has the one for v0.16.3), or with your own program built with that gnark", compiled)
	case compiled.GE(defaultVersion):
		remedy = fmt.Sprintf("prove it with the default command, provegraph, or with your own program built with gnark v%v", defaultVersion)
	default:
		remedy = fmt.Sprintf("compile the circuit and make its keys again with gnark v%v or later", defaultVersion)
	}
	return fmt.Sprintf("gnark v%v compiled the circuit, and this program has gnark v%v: %s", compiled, gnark.Version, remedy)
}

// Advice is [Advice] for a system whose hints may fail because another version of
// gnark compiled it, and "" for any other.
func (s System) Advice() string {
	compiled, err := semver.Parse(s.GnarkVersion)
	if err != nil || compiled.EQ(gnark.Version) || !NeedsOwnVersion(s.MHintsDependencies) {
		return ""
	}
	return Advice(compiled)
}

// The hints of an R1CS that the solver computes on field elements from v0.15 on.
const (
	CountHint     = Module + "std/internal/logderivarg.countHint"
	DecomposeHint = Module + "std/rangecheck.DecomposeHint"
	BitsHint      = Module + "std/math/bits.nBits"
)

// IsFast reports whether this program's solver has a fast version of the hint with
// that name. It uses that version only if the hint is registered without a wrapper.
func IsFast(name string) bool {
	return Reworked(gnark.Version) && (name == CountHint || name == DecomposeHint || name == BitsHint)
}
