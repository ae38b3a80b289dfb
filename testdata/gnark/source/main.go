// This program writes the files of each circuit into a directory of its name.
// generate.sh builds it with each version of gnark, and chooses the circuits.
package main

import (
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/consensys/gnark-crypto/ecc"
	"github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
)

// square proves knowledge of a square root. Every other circuit has its inputs too.
type square struct {
	X frontend.Variable
	Y frontend.Variable `gnark:",public"`
}

func (c *square) Define(api frontend.API) error {
	api.AssertIsEqual(api.Mul(c.X, c.X), c.Y)
	return nil
}

// circuits get keys, and large ones only their constraint system.
var (
	circuits = map[string]frontend.Circuit{"square": new(square)}
	large    = map[string]frontend.Circuit{}
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func write(dir, name string, value io.WriterTo) {
	must(0, os.MkdirAll(dir, 0o755))
	file := must(os.Create(filepath.Join(dir, name)))
	must(must(value.WriteTo(file)), file.Close())
}

func main() {
	field := ecc.BN254.ScalarField()
	for name, circuit := range circuits {
		dir, system := filepath.Join(os.Args[1], name), must(frontend.Compile(field, r1cs.NewBuilder, circuit))
		pk, vk, err := groth16.Setup(system)
		write(dir, "proving.key", must(pk, err))
		write(dir, "verifying.key", vk)
		write(dir, "circuit.r1cs", system)
		write(dir, "witness.bin", must(frontend.NewWitness(&square{X: 3, Y: 9}, field)))
	}
	for name, circuit := range large {
		write(filepath.Join(os.Args[1], name), "circuit.r1cs", must(frontend.Compile(field, r1cs.NewBuilder, circuit)))
	}
}
