// Package examples holds programs that use only the public API.
//
//   - hmsm replaces a stage of the prover with its own arithmetic.
//   - rangecheck adds a stage that launches a CUDA kernel of its own.
//   - wordcount is a graph that has nothing to do with proving.
package examples
