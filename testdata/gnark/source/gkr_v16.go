package main

import (
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/gkrapi"
	"github.com/consensys/gnark/std/gkrapi/gkr"
	_ "github.com/consensys/gnark/std/hash/mimc"
)

func init() { large["gkr"] = new(gkrSquare) }

// gkrSquare squares two values with GKR.
type gkrSquare square

func (c *gkrSquare) Define(api frontend.API) error {
	g := must(gkrapi.New(api))
	x := g.NewInput()
	product := g.Mul(x, x)
	circuit := must(g.Compile("MIMC"))
	api.AssertIsEqual(must(circuit.AddInstance(map[gkr.Variable]frontend.Variable{x: c.X}))[product], c.Y)
	_, err := circuit.AddInstance(map[gkr.Variable]frontend.Variable{x: c.Y})
	return err
}
