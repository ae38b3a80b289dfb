package bellman_test

import (
	"fmt"
	"log"
	"os"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/groth16/circom"
)

// This checks a proof of one partition against the key in a .params.
func ExampleVerify() {
	const circuit = "../../testdata/bellman/chain/"
	params, err := bellman.OpenParams(circuit + "circuit.params")
	if err != nil {
		log.Fatal(err)
	}
	defer params.Close()
	public, err := circom.ReadPublic(circuit+"public.json", params.VerifyingKey())
	if err != nil {
		log.Fatal(err)
	}
	proof, err := os.ReadFile(circuit + "expected_proof.bin")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(bellman.Verify(params.VerifyingKey(), [][]groth16.Scalar{public}, proof))
	// Output: <nil>
}
