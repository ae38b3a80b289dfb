// Package groth16 holds the values of the Groth16 proof system, for BN254 and
// BLS12-381, and the two steps that need no heavy arithmetic: forming a proof
// and verifying one.
//
// A prover multiplies a witness into the four queries of a [ProvingKey], and
// the quotient polynomial into its H points. [Assemble] blinds those five
// [Sums] into a [Proof], which [Verify] checks against a [VerifyingKey].
// Sub-packages read and write each family's files.
//
// No type here is generic: a value knows its curve, so that one pipeline
// serves both. Points have one layout everywhere: affine, in Montgomery form,
// little-endian, in G2 with the real part of each coordinate first, and with
// infinity as zeros.
package groth16
