// Package calculator runs the WebAssembly witness calculators of circom 2.0 to 2.2,
// and circom-witnesscalc's graphs, in this process. Only a program that imports it
// links a WebAssembly runtime.
//
//	c, err := calculator.Open(ctx, "circuit.wasm", calculator.Options{})
//	defer c.Close()
//	input, err := c.ReadInput("input.json")
//	result, err := prover.Prove(ctx, key, input)
//
// [Open] traces a .wasm once into a program of field operations, which gives the
// same witnesses about a hundred times faster. A calculator that cannot be traced
// runs on wazero, and [Calculator.Untraced] says why. One calculation uses the
// cores that others leave idle.
//
// An [Input] has been checked against the circuit's signals, and is a source for the
// synthesize stage, which admits its memory and runs as many at once as it has
// workers. [Input.Witness] calculates without a prover. A calculation can reach
// nothing but its own memory and [Options.Log].
//
// No error holds a signal's value.
package calculator
