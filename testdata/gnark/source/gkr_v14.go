package main

import (
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/std/gkrapi"
	_ "github.com/consensys/gnark/std/hash/mimc"
)

func init() { large["gkr"] = new(gkrSquare) }

// gkrSquare squares two values with GKR.
type gkrSquare square

func (c *gkrSquare) Define(api frontend.API) error {
	g := gkrapi.New()
	x := must(g.Import([]frontend.Variable{c.X, c.Y}))
	product := g.Mul(x, x)
	solution := must(g.Solve(api))
	api.AssertIsEqual(solution.Export(product)[0], c.Y)
	return solution.Verify("MIMC", c.Y)
}
