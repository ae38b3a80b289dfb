package stages

import (
	"fmt"
	"slices"
	"sync"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/trait"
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
	forms := []fmt.Stringer{groth16.CosetValues, groth16.Coefficients, groth16.ReversedCoefficients, groth16.PreparedRows}
	return []stage.Factory{
		plain("synthesize", "gets the witness from a file or the caller", Synthesize).
			WithRole(stage.Source).WithCapabilities(gpu.PackedWitness, trait.ReadsWitness),
		stage.Define("synthesize/exec", "runs a program that turns an input into a .wtns", execDefaults(), synthesizeExec).
			WithRole(RoleCalculate).WithCapabilities(gpu.PackedWitness, trait.ReadsInput),
		configured("pin", "page-locks the witness", func(o pinOptions) stage.Stage[Assignment, Assignment] { return Pin(o.InPlace) }).WithRole(RolePin),
		configured("prestage-upload", "picks a card and copies the partition to it", func(o uploadOptions) stage.Stage[Assignment, Uploaded] {
			return PrestageUpload(o.Pageable)
		}).WithRole(RoleUpload).WithCapabilities(gpu.PackedWitness),
		plain("ntt", "evaluates a and b, and computes the quotient", NTT).
			WithRole(RoleQuotient).WithCapabilities(append(forms, gpu.PackedWitness)...),
		plain("h-msm", "multiplies the quotient into the H points", HMSM).WithRole(RoleHSum),
		plain("split-msm", "sorts the witness into zeros, ones and the rest, and sums under the ones", SplitMSM).WithRole(RoleSplit),
		stage.Define("tail-msm", "runs Pippenger over the rest of the witness", allQueries(), TailMSM).WithRole(RoleTail),
		stage.Define("tail-msm/cpu", "runs Pippenger over the rest of the witness, on the CPU", allQueries(), tailMSMOnCPU).WithRole(RoleTail),
		join("add-sums", "joins two tail stages that finish different queries", addSums).WithRole(RoleAddSums),
		join("assemble", "blinds the sums and forms the proof", Assemble).WithRole(RoleAssemble).WithCapabilities(gpu.SkippedB1),
		plain("verify", "checks the proof with a pairing", func() stage.Stage[Result, Result] { return verify{} }).WithRole(stage.Check),
	}
})

func configured[O, In, Out any](name, doc string, build func(O) stage.Stage[In, Out]) stage.Factory {
	var defaults O
	return stage.Define(name, doc, defaults, func(o O) (stage.Stage[In, Out], error) { return build(o), nil })
}

func plain[In, Out any](name, doc string, build func() stage.Stage[In, Out]) stage.Factory {
	return configured(name, doc, func(stage.NoOptions) stage.Stage[In, Out] { return build() })
}

func join[A, B, Out any](name, doc string, build func() stage.Join[A, B, Out]) stage.Factory {
	return stage.DefineJoin(name, doc, stage.NoOptions{}, func(stage.NoOptions) (stage.Join[A, B, Out], error) { return build(), nil })
}
