// Command rangecheck is provegraph with an added stage that launches a kernel
// of its own:
//
//	go run . prove --config provegraph.yaml circuit.zkey witness.wtns proof.json public.json
package main

import "github.com/provegraph/provegraph/cli"

func main() { cli.Main(rangeCheck) }
