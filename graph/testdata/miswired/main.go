// Each line marked "wrong" must fail to compile, and no other.
package main

import (
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

var (
	length stage.Stage[string, int]
	repeat stage.Join[string, int, string]
)

func main() {
	text := graph.Input[string]()
	n := graph.Then(text, "length", length)
	graph.Join(text, n, "repeat", repeat)

	graph.Then(n, "again", length)         // wrong
	graph.Join(n, text, "swapped", repeat) // wrong
	_ = graph.Port[string](n)              // wrong
}
