// Package plonk has the stages of gnark's PLONK prover, and the values between them. It does not link gnark:
// package gnark/plonk gives it circuits, keys and solvers. Import it to plug a stage into the pipeline "plonk".
//
//	solve → upload → gather → commit-lro → product → commit-z → quotient → commit-h → evaluate → open → verify
//
// n is the size of the domain, ω its root, and u its shift. Scalars are plain, and a polynomial has its coefficients in
// natural order. Each value carries the [Proof] as far as it has been made, and [Job.Challenges] derives the challenges from that.
//
// A stage gets its job from [stage.InputOf], and the device from [device.SlotOf]. It may pass on a vector that is
// only on the host, and the next stage uploads that. The key's point sets are named "lagrange" and "powers".
package plonk
