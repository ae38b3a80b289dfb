// Package stages holds the stages of a Groth16 proof and the values between them.
//
//	synthesize → pin → prestage-upload ─┬→ ntt ───────→ h-msm ────┬→ assemble → verify
//	                                    └→ split-msm → tail-msm ──┘
//
// The graph's input is a [Partition], and its output a [Result]. Importing the
// package adds every stage to [stage.Default] under its name. To replace one,
// define a stage with the same input and output types: the values say whether
// their data is on the host or on a card, and package gpu gives access to both.
package stages
