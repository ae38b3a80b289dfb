package pipelines_test

import (
	"context"
	"fmt"
	"log"

	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

func Example() {
	const circuit = "../testdata/circom/multiplier-bn254/"
	ctx := context.Background()

	prover, err := pipelines.Open(pipelines.Config{Device: "cpu"}) // the default takes a card if there is one
	if err != nil {
		log.Fatal(err)
	}
	defer prover.Close()
	key, err := prover.LoadKey(ctx, circuit+"circuit.zkey")
	if err != nil {
		log.Fatal(err)
	}
	result, err := prover.Prove(ctx, key, stages.WitnessFile(circuit+"witness.wtns"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verified, result.Public[0].Big())
	// Output: true 33
}

func ExampleLoad() {
	config, err := pipelines.Load(pipelines.Sources{
		Environ: []string{"PROVEGRAPH_PIPELINE=hybrid"}, // or os.Environ()
		Set:     []string{"resources.vram=16g"},
	})
	fmt.Println(config.Stages["tail-g2"].Use, config.Resources.VRAM, err)

	_, err = pipelines.Load(pipelines.Sources{Set: []string{"stages.ntt.worker=2"}})
	fmt.Println(err)
	// Output:
	// tail-msm/cpu 16GiB <nil>
	// stages.ntt.worker: unknown key (did you mean "workers"?)
}
