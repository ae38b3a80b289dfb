// Package bench measures the prover, and checks every result that it times.
//
// [Kernels] times MSMs and transforms on a card, [Circuit] whole proofs of a
// generated circuit, and [PoRep] proofs with the shape of Filecoin's.
package bench
