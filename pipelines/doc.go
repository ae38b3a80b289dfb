// Package pipelines proves Groth16 statements through a configured stage graph.
//
//	prover, err := pipelines.Open(pipelines.Config{})
//	defer prover.Close()
//	key, err := prover.LoadKey(ctx, "circuit.zkey")
//	result, err := prover.Prove(ctx, key, stages.WitnessFile("witness.wtns"))
//
// # Life cycle
//
// [Open] checks the graph and starts the device. Load each key once, and call
// [Prover.Prove] from as many goroutines as there is work for: the graph admits
// a proof when it has memory for it, and overlaps it with the others.
// [Prover.Close] waits for the proofs under way.
//
// # Configuration
//
// A [Config] names a built-in pipeline and says what differs from it. Write one
// in Go, or let [Load] layer a file, variables and overrides. Nothing here reads
// the environment unless it is passed in. Every fault in the settings or the
// graph is a [*ConfigError], found before any device is touched.
package pipelines
