package circom_test

import (
	"fmt"
	"log"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
)

// This checks a proof that snarkjs made.
func Example() {
	const circuit = "../../testdata/circom/multiplier-bn254/"
	vk, err := circom.ReadVerifyingKey(circuit + "verification_key.json")
	if err != nil {
		log.Fatal(err)
	}
	public, err := circom.ReadPublic(circuit+"public.json", vk)
	if err != nil {
		log.Fatal(err)
	}
	proof, err := circom.ReadProof(circuit+"proof.json", vk.Curve)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(groth16.Verify(vk, public, proof))
	fmt.Println(groth16.Verify(vk, []curve.Scalar{{34}}, proof))
	// Output:
	// <nil>
	// invalid proof: the pairing check failed
}
