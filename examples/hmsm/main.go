// Command hmsm is provegraph with an H-MSM of its own:
//
//	go run . prove --config provegraph.yaml circuit.zkey witness.wtns proof.json public.json
package main

import "github.com/provegraph/provegraph/cli"

func main() { cli.Main(buckets) }
