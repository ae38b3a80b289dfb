// Command replace is provegraph with a replacement for every built-in stage. They
// compute on the host, in the plainest way, so each is a starting point for a stage
// of your own. They work with the keys of every family, on a card and on the CPU.
//
//	go run . prove --config provegraph.yaml circuit.zkey witness.wtns proof.json public.json
package main

import (
	"context"

	"github.com/provegraph/provegraph/cli"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

func main() { cli.Main(replacements...) }

var mutex = stage.Fixed(stage.GPU, 1)

// None of them declares a role, so each inherits that of the stage that it replaces. The first
// and third declare no packed witness, and the ntt no prepared points, so a key's plan goes without those.
var replacements = []stage.Factory{
	define("synthesize/heap", "gets the witness into Go's heap", synthesize, stage.Sized(stage.HostMemory, heapBytes).Kept()),
	define("pin/none", "leaves the witness pageable", pin),
	define("prestage-upload/fill", "writes straight into the device's vectors", fill, stages.PrepareNeeds()...),
	define("ntt/host", "reads a and b, and computes the quotient on the host", quotient, mutex).
		WithCapabilities(groth16.CosetValues, groth16.Coefficients, groth16.ReversedCoefficients),
	define("h-msm/host", "multiplies the quotient into the H points, one by one", hSum),
	define("split-msm/host", "adds up the points under the ones", split),
	define("tail-msm/host", "multiplies the other values into their points, one by one", tail),
	stage.DefineJoin("assemble/own", "forms the proof", stage.NoOptions{},
		func(stage.NoOptions) (stage.Join[stages.HSum, stages.WitnessSums, stages.Result], error) {
			return stage.JoinFunc(assemble), nil
		}).WithCapabilities(gpu.SkippedB1), // which groth16.Assemble handles
	define("verify/own", "checks the pairing", verify),
}

// define hands run the item's partition beside its input.
func define[In, Out any](
	name, doc string, run func(context.Context, stage.Item, stages.Partition, In) (Out, error), needs ...stage.Need,
) stage.Factory {
	return stage.Define(name, doc, stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[In, Out], error) {
		return stage.Func(func(ctx context.Context, item stage.Item, in In) (out Out, err error) {
			p, err := stage.InputOf[stages.Partition](item)
			if err != nil {
				return out, err
			}
			return run(ctx, item, p, in)
		}, needs...), nil
	})
}
