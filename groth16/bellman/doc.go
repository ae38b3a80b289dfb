// Package bellman reads and writes the files of bellman and bellperson, which
// Filecoin uses. They are on BLS12-381.
//
//	.params        [OpenParams]        [WriteParams]
//	verifying key  [ReadVerifyingKey]  [WriteVerifyingKey]
//	proofs         [ParseProofs]       [AppendProof]
//
// A .params file has neither the circuit's matrices nor the variables that its
// A and B points belong to. Synthesis supplies both: a and b with each witness,
// and a [Density], which [Params.Key] needs.
//
// For a file that they cannot use, the readers return a *[groth16.InputError].
package bellman
