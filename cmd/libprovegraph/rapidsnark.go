package main

// #include <stdint.h>
import "C"

import (
	"context"
	"unsafe"

	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/capi"
)

func proverStatus(message unsafe.Pointer, capacity uint64, call func() error) C.int {
	err := capi.Guard(call)
	capi.WriteMessage((*byte)(message), capacity, err)
	return C.int(capi.ProverCode(err))
}

func input(data unsafe.Pointer, size uint64) capi.Input {
	return capi.Input{Data: (*byte)(data), Size: size}
}

func output(data unsafe.Pointer, size *uint64) capi.Output {
	return capi.Output{Data: (*byte)(data), Size: size}
}

//export groth16_public_size_for_zkey_buf
func groth16_public_size_for_zkey_buf(zkey unsafe.Pointer, zkeySize uint64, size *uint64, message unsafe.Pointer, capacity uint64) C.int {
	return proverStatus(message, capacity, func() error { return capi.PublicSize(capi.KeyBuffer(input(zkey, zkeySize)), size) })
}

//export groth16_public_size_for_zkey_file
func groth16_public_size_for_zkey_file(path *C.char, size *uint64, message unsafe.Pointer, capacity uint64) C.int {
	return proverStatus(message, capacity, func() error { return capi.PublicSize(capi.KeyFile(C.GoString(path)), size) })
}

//export groth16_proof_size
func groth16_proof_size(size *uint64) {
	_ = capi.Guard(func() error {
		*size = capi.ProofSize
		return nil
	})
}

//export groth16_prover_create
func groth16_prover_create(out, zkey unsafe.Pointer, zkeySize uint64, message unsafe.Pointer, capacity uint64) C.int {
	return proverStatus(message, capacity, func() error {
		return library.CreateProver(context.Background(), (*capi.Handle)(out), capi.KeyBuffer(input(zkey, zkeySize)))
	})
}

//export groth16_prover_create_zkey_file
func groth16_prover_create_zkey_file(out unsafe.Pointer, path *C.char, message unsafe.Pointer, capacity uint64) C.int {
	return proverStatus(message, capacity, func() error {
		return library.CreateProver(context.Background(), (*capi.Handle)(out), capi.KeyFile(C.GoString(path)))
	})
}

//export groth16_prover_prove
func groth16_prover_prove(
	prover C.uintptr_t, wtns unsafe.Pointer, wtnsSize uint64,
	proof unsafe.Pointer, proofSize *uint64, signals unsafe.Pointer, signalsSize *uint64, message unsafe.Pointer, capacity uint64,
) C.int {
	return proverStatus(message, capacity, func() error {
		return library.ProveWitness(context.Background(), capi.Handle(prover),
			input(wtns, wtnsSize), output(proof, proofSize), output(signals, signalsSize))
	})
}

//export groth16_prover_destroy
func groth16_prover_destroy(prover C.uintptr_t) {
	_ = capi.Guard(func() error { return library.DestroyProver(capi.Handle(prover)) })
}

//export groth16_prover
func groth16_prover(
	zkey unsafe.Pointer, zkeySize uint64, wtns unsafe.Pointer, wtnsSize uint64,
	proof unsafe.Pointer, proofSize *uint64, signals unsafe.Pointer, signalsSize *uint64, message unsafe.Pointer, capacity uint64,
) C.int {
	return proverStatus(message, capacity, func() error {
		return library.ProveOnce(context.Background(), capi.KeyBuffer(input(zkey, zkeySize)),
			input(wtns, wtnsSize), output(proof, proofSize), output(signals, signalsSize))
	})
}

//export groth16_prover_zkey_file
func groth16_prover_zkey_file(
	path *C.char, wtns unsafe.Pointer, wtnsSize uint64,
	proof unsafe.Pointer, proofSize *uint64, signals unsafe.Pointer, signalsSize *uint64, message unsafe.Pointer, capacity uint64,
) C.int {
	return proverStatus(message, capacity, func() error {
		return library.ProveOnce(context.Background(), capi.KeyFile(C.GoString(path)),
			input(wtns, wtnsSize), output(proof, proofSize), output(signals, signalsSize))
	})
}

//export groth16_verify
func groth16_verify(proof, signals, key *C.char, message unsafe.Pointer, capacity C.ulong) C.int {
	err := capi.Guard(func() error {
		return circom.VerifyJSON([]byte(C.GoString(key)), []byte(C.GoString(signals)), []byte(C.GoString(proof)))
	})
	capi.WriteMessage((*byte)(message), uint64(capacity), err)
	return C.int(capi.VerifierCode(err))
}
