package gnark

import (
	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/internal/gnark/solve"
)

// DeclarePure says that the results of some hints depend on their arguments alone, and that they may run
// concurrently. The solver then runs them in any order, which lets it use more cores. Other hints of the
// caller's own keep gnark's order among themselves.
//
// It holds for the whole process, so call it beside solver.RegisterHint, before a key is loaded. A hint is known by
// its function's name, which all closures from one function literal share.
func DeclarePure(hints ...solver.Hint) {
	for _, h := range hints {
		solve.DeclarePure(h)
	}
}
