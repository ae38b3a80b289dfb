// Command provegraph makes and verifies Groth16 proofs, on a GPU where there is one.
package main

import "github.com/provegraph/provegraph/cli"

func main() { cli.Main() }
