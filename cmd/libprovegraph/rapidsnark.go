package main

import "C"

import (
	"context"

	"github.com/provegraph/provegraph/internal/capi"
	"github.com/provegraph/provegraph/internal/circom"
)

func proverStatus(message uintptr, capacity uint64, call func() error) C.int {
	err := capi.Guard(call)
	capi.WriteMessage(capi.At[byte](message), capacity, err)
	return C.int(capi.ProverCode(err))
}

func input(data uintptr, size uint64) capi.Input {
	return capi.Input{Data: capi.At[byte](data), Size: size}
}

func output(data, size uintptr) capi.Output {
	return capi.Output{Data: capi.At[byte](data), Size: capi.At[uint64](size)}
}

//export groth16_public_size_for_zkey_buf
func groth16_public_size_for_zkey_buf(zkey uintptr, zkeySize uint64, size, message uintptr, capacity uint64) C.int {
	return proverStatus(message, capacity, func() error {
		return capi.PublicSize(capi.KeyBuffer(input(zkey, zkeySize)), capi.At[uint64](size))
	})
}

//export groth16_public_size_for_zkey_file
func groth16_public_size_for_zkey_file(path, size, message uintptr, capacity uint64) C.int {
	return proverStatus(message, capacity, func() error { return capi.PublicSize(capi.KeyFile(text(path)), capi.At[uint64](size)) })
}

//export groth16_proof_size
func groth16_proof_size(size uintptr) {
	_ = capi.Guard(func() error {
		*capi.At[uint64](size) = capi.ProofSize
		return nil
	})
}

//export groth16_prover_create
func groth16_prover_create(out, zkey uintptr, zkeySize uint64, message uintptr, capacity uint64) C.int {
	return proverStatus(message, capacity, func() error {
		return library.CreateProver(context.Background(), capi.At[capi.Handle](out), capi.KeyBuffer(input(zkey, zkeySize)))
	})
}

//export groth16_prover_create_zkey_file
func groth16_prover_create_zkey_file(out, path, message uintptr, capacity uint64) C.int {
	return proverStatus(message, capacity, func() error {
		return library.CreateProver(context.Background(), capi.At[capi.Handle](out), capi.KeyFile(text(path)))
	})
}

//export groth16_prover_prove
func groth16_prover_prove(
	prover, wtns uintptr, wtnsSize uint64,
	proof, proofSize, signals, signalsSize, message uintptr, capacity uint64,
) C.int {
	return proverStatus(message, capacity, func() error {
		return library.ProveWitness(context.Background(), capi.Handle(prover),
			input(wtns, wtnsSize), output(proof, proofSize), output(signals, signalsSize))
	})
}

//export groth16_prover_destroy
func groth16_prover_destroy(prover uintptr) {
	_ = capi.Guard(func() error { return library.DestroyProver(capi.Handle(prover)) })
}

//export groth16_prover
func groth16_prover(
	zkey uintptr, zkeySize uint64, wtns uintptr, wtnsSize uint64,
	proof, proofSize, signals, signalsSize, message uintptr, capacity uint64,
) C.int {
	return proverStatus(message, capacity, func() error {
		return library.ProveOnce(context.Background(), capi.KeyBuffer(input(zkey, zkeySize)),
			input(wtns, wtnsSize), output(proof, proofSize), output(signals, signalsSize))
	})
}

//export groth16_prover_zkey_file
func groth16_prover_zkey_file(
	path, wtns uintptr, wtnsSize uint64,
	proof, proofSize, signals, signalsSize, message uintptr, capacity uint64,
) C.int {
	return proverStatus(message, capacity, func() error {
		return library.ProveOnce(context.Background(), capi.KeyFile(text(path)),
			input(wtns, wtnsSize), output(proof, proofSize), output(signals, signalsSize))
	})
}

//export groth16_verify
func groth16_verify(proof, signals, key, message uintptr, capacity C.ulong) C.int {
	err := capi.Guard(func() error {
		return circom.VerifyJSON([]byte(text(key)), []byte(text(signals)), []byte(text(proof)))
	})
	capi.WriteMessage(capi.At[byte](message), uint64(capacity), err)
	return C.int(capi.VerifierCode(err))
}
