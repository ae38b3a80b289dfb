// Package examples holds programs that use only the public API.
//
//   - evm, which is for Node, calls a Solidity verifier in an EVM.
//   - hmsm replaces a stage of the prover with its own arithmetic.
//   - kzg commits to blobs on a card, with a graph of its own on package device.
//   - rangecheck adds a stage that launches a CUDA kernel of its own.
//   - replace has a plain replacement for every built-in stage.
//   - wordcount is a graph that has nothing to do with proving.
package examples
