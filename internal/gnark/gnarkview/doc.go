// Package gnarkview shows gnark's keys, constraint systems and proofs, which
// have a type for each curve, as values that know their curve. gnark-crypto lays
// points and scalars out as package groth16 does, so no list is copied.
//
// It compiles with gnark v0.14 and with v0.16, so it names nothing that only one
// of them has.
package gnarkview
