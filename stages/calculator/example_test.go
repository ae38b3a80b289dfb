package calculator_test

import (
	"context"
	"fmt"
	"log"

	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages/calculator"
)

func Example() {
	const circuit = "../../testdata/circom/multiplier-bn254/"
	ctx := context.Background()

	c, err := calculator.Open(ctx, circuit+"circuit.wasm", calculator.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	input, err := c.ReadInput(circuit + "input.json")
	if err != nil {
		log.Fatal(err)
	}

	prover, err := pipelines.Open(pipelines.Config{Device: "cpu"})
	if err != nil {
		log.Fatal(err)
	}
	defer prover.Close()
	key, err := prover.LoadKey(ctx, circuit+"circuit.zkey")
	if err != nil {
		log.Fatal(err)
	}
	result, err := prover.Prove(ctx, key, input)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Public[0].Big())
	// Output: 33
}
