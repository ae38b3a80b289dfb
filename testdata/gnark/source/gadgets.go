package main

import (
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/lookup/logderivlookup"
	"github.com/consensys/gnark/std/math/emulated"
	"github.com/consensys/gnark/std/rangecheck"
)

func init() { circuits["lookup"], circuits["emulated"] = new(lookup), new(emulatedSquare) }

// lookup has a range check, a table, bits and a commitment, whose hints no version has changed.
type lookup square

func (c *lookup) Define(api frontend.API) error {
	rangecheck.New(api).Check(c.X, 4)
	table := logderivlookup.New(api)
	for i := 0; i < 4; i++ {
		table.Insert(api.Mul(c.X, i))
	}
	api.AssertIsEqual(table.Lookup(api.FromBinary(api.ToBinary(c.X, 2)...))[0], c.Y)
	return nil
}

// emulatedSquare needs the hints of the version that compiled it.
type emulatedSquare square

func (c *emulatedSquare) Define(api frontend.API) error {
	f, err := emulated.NewField[emulated.Goldilocks](api)
	if err == nil {
		x := f.NewElement([]frontend.Variable{c.X})
		f.AssertIsEqual(f.Mul(x, x), f.NewElement([]frontend.Variable{c.Y}))
	}
	return err
}
