package main

/*
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct { int code; char *message; } status;
typedef struct { uintptr_t handle; } srs;
*/
import "C"

import (
	"context"
	"unsafe"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/capi"
)

func status(call func() error) C.status {
	err := capi.Guard(call)
	if err == nil {
		return C.status{}
	}
	return C.status{C.int(capi.Code(err)), C.CString(capi.Message(err))}
}

func batch(assignments unsafe.Pointer, count C.size_t, r, s unsafe.Pointer) capi.Batch {
	return capi.Batch{Assignments: (*capi.Assignment)(assignments), Count: uint(count), R: (*groth16.Scalar)(r), S: (*groth16.Scalar)(s)}
}

//export create_SRS
func create_SRS(out unsafe.Pointer, path *C.char, cache C.bool) C.status {
	return status(func() error { return library.CreateSRS((*capi.Handle)(out), C.GoString(path), bool(cache)) })
}

//export clone_SRS
func clone_SRS(key unsafe.Pointer) (clone C.srs) {
	_ = capi.Guard(func() error {
		clone.handle = C.uintptr_t(library.CloneSRS((*capi.Handle)(key)))
		return nil
	})
	return clone
}

//export drop_SRS
func drop_SRS(key unsafe.Pointer) {
	_ = capi.Guard(func() error { return library.DropSRS((*capi.Handle)(key)) })
}

//export evict_SRS
func evict_SRS(key unsafe.Pointer) {
	_ = capi.Guard(func() error { return library.EvictSRS((*capi.Handle)(key)) })
}

// cuzk passes two more arguments and bellperson does not, so they are not read.
//
//export generate_groth16_proofs_c
func generate_groth16_proofs_c(assignments unsafe.Pointer, count C.size_t, r, s, proofs, key unsafe.Pointer) C.status {
	return status(func() error {
		return library.Prove(context.Background(), batch(assignments, count, r, s), (*capi.Handle)(key), (*capi.Proof)(proofs))
	})
}

// The graph has a mutex for each card and picks the card, so it needs neither of
// the caller's.
//
//export generate_groth16_proofs_start_c
func generate_groth16_proofs_start_c(
	assignments unsafe.Pointer, count C.size_t, r, s, key unsafe.Pointer, mutex C.uintptr_t, gpu C.int, pending unsafe.Pointer,
) C.status {
	return status(func() error {
		return library.Start(context.Background(), batch(assignments, count, r, s), (*capi.Handle)(key), (*capi.Handle)(pending))
	})
}

//export finalize_groth16_proof_c
func finalize_groth16_proof_c(pending C.uintptr_t, proofs unsafe.Pointer) C.status {
	return status(func() error { return library.Finalize(capi.Handle(pending), (*capi.Proof)(proofs)) })
}

//export destroy_pending_proof
func destroy_pending_proof(pending C.uintptr_t) { library.Destroy(capi.Handle(pending)) }

//export create_gpu_mutex
func create_gpu_mutex() C.uintptr_t { return C.uintptr_t(capi.NewHandle()) }

// The handle stands for nothing, so there is nothing to free.
//
//export destroy_gpu_mutex
func destroy_gpu_mutex(mutex C.uintptr_t) {}
