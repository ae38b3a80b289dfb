// Package groth16 holds the values of the Groth16 proof system, for BN254 and
// BLS12-381, and the two steps that need no heavy arithmetic: forming a proof
// and verifying one.
//
// A prover multiplies a witness into the four queries of a [ProvingKey], and
// the quotient polynomial into its H points. [Assemble] blinds those five
// [Sums] into a [Proof], which [Verify] checks against a [VerifyingKey].
// Sub-packages read and write each family's files.
// Curves, scalars and points are those of package curve, which gives their layout.
package groth16
