package bellman_test

import (
	"fmt"
	"log"

	"github.com/provegraph/provegraph/groth16/bellman"
)

func ExampleOpenParams() {
	params, err := bellman.OpenParams("../../testdata/bellman/chain/circuit.params")
	if err != nil {
		log.Fatal(err)
	}
	defer params.Close()
	fmt.Printf("%+v\n", params.Counts())
	// Output:
	// {Inputs:2 Aux:902 Domain:1024 A:902 B:900}
}
