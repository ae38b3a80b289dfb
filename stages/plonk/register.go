package plonk

import (
	"slices"
	"sync"

	"github.com/provegraph/provegraph/stage"
)

func init() {
	if err := stage.Register(Factories()...); err != nil {
		panic(err)
	}
}

// Factories describes every stage of this package, for a registry of one's own.
func Factories() []stage.Factory { return slices.Clone(factories()) }

var factories = sync.OnceValue(func() []stage.Factory {
	return []stage.Factory{
		define("solve", "finds the wires, and makes the circuit's commitments", solveStage()).WithRole(stage.Source),
		define("upload", "picks a card and copies the wires to it", uploadStage()),
		define("gather", "fills the columns l, r and o from the wires", onDevice((*round).gather)),
		define("commit-lro", "commits to the columns", onDevice((*round).commitLRO)),
		define("product", "finds the running product of the copy constraints", onDevice((*round).product)),
		define("commit-z", "commits to the running product", onDevice((*round).commitZ)),
		define("quotient", "blinds the polynomials, and divides the constraints by the domain's", onDevice((*round).quotient)),
		define("commit-h", "commits to the three parts of the quotient", onDevice((*round).commitH)),
		define("evaluate", "finds the claimed values and the linearised polynomial", onDevice((*round).evaluate)),
		define("open", "proves the claimed values", onDevice((*round).open)),
		define("verify", "checks the proof with the job's verifier", stage.Func(verify)).WithRole(stage.Check),
	}
})

func define[In, Out any](name, doc string, s stage.Stage[In, Out]) stage.Factory {
	return stage.Define("plonk/"+name, doc, stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[In, Out], error) { return s, nil })
}
