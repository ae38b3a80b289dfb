// Package gnark proves gnark's circuits, on BN254 and BLS12-381, with the keys
// and verifiers that they already have. Replace groth16.Prove with [Prove]:
//
//	proof, err := gnark.Prove(ccs, pk, witness, gnark.WithVerifyingKey(vk))
//
// Hints, commitments, and gnark's solver and hash-to-field options work as they
// do there. The verifying key is required, because only it shows a stale or damaged
// proving key, or a faulty card. [WithUncheckedProof] does without.
//
// The package compiles each constraint system once, and solves witnesses with the
// result. A system that it cannot compile is left to gnark's solver.
//
// # Life cycle
//
// [Prove] starts the device on first use, and keeps each key on it until the
// garbage collector finds the key unreachable. To choose the configuration,
// cancel a proof or free memory at a known time, [Open] a [Prover] and load a
// [Key]. Call either from as many goroutines as there is work for.
//
// # Private values
//
// gnark's solver prints private values in its errors, and logs those errors. This
// package returns a [*SolverError] instead, and importing it adds a filter to
// gnark's logger that drops such entries. A logger given to logger.Set later
// lacks the filter, unless it is derived from logger.Logger.
package gnark
