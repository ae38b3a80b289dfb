package main

import (
	"os"
	"path/filepath"

	"github.com/consensys/gnark-crypto/ecc"
	"github.com/consensys/gnark/backend/plonk"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/scs"
	"github.com/consensys/gnark/std/lookup/logderivlookup"
	"github.com/consensys/gnark/test/unsafekzg"
)

// sparseLookup has a table and its commitment, and no bits, which would make the key large.
type sparseLookup square

func (c *sparseLookup) Define(api frontend.API) error {
	table := logderivlookup.New(api)
	for i := 0; i < 4; i++ {
		table.Insert(api.Mul(c.X, i))
	}
	api.AssertIsEqual(table.Lookup(c.X)[0], c.Y)
	return nil
}

func init() {
	field, dir := ecc.BN254.ScalarField(), filepath.Join(os.Args[1], "plonk")
	system := must(frontend.Compile(field, scs.NewBuilder, new(sparseLookup)))
	powers, lagrange, err := unsafekzg.NewSRS(system)
	must(0, err)
	pk, vk, err := plonk.Setup(system, powers, lagrange)
	write(dir, "proving.key", must(pk, err))
	write(dir, "verifying.key", vk)
	write(dir, "circuit.r1cs", system)
	write(dir, "witness.bin", must(frontend.NewWitness(&square{X: 3, Y: 9}, field)))
}
