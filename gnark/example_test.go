package gnark_test

import (
	"fmt"
	"log"

	"github.com/consensys/gnark-crypto/ecc"
	"github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"

	"github.com/provegraph/provegraph/gnark"
)

type cube struct {
	Root frontend.Variable
	Cube frontend.Variable `gnark:",public"`
}

func (c *cube) Define(api frontend.API) error {
	api.AssertIsEqual(api.Mul(c.Root, c.Root, c.Root), c.Cube)
	return nil
}

func ExampleProve() {
	ccs, err := frontend.Compile(ecc.BN254.ScalarField(), r1cs.NewBuilder, new(cube))
	if err != nil {
		log.Fatal(err)
	}
	pk, vk, err := groth16.Setup(ccs)
	if err != nil {
		log.Fatal(err)
	}
	witness, err := frontend.NewWitness(&cube{Root: 3, Cube: 27}, ecc.BN254.ScalarField())
	if err != nil {
		log.Fatal(err)
	}

	proof, err := gnark.Prove(ccs, pk, witness, gnark.WithVerifyingKey(vk)) // was groth16.Prove
	if err != nil {
		log.Fatal(err)
	}
	public, err := witness.Public()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(groth16.Verify(proof, vk, public))
	// Output: <nil>
}
