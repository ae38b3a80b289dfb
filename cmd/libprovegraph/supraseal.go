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

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/capi"
)

func status(call func() error) C.status {
	err := capi.Guard(call)
	if err == nil {
		return C.status{}
	}
	return C.status{C.int(capi.Code(err)), C.CString(capi.Message(err))}
}

func batch(assignments uintptr, count C.size_t, r, s uintptr) capi.Batch {
	return capi.Batch{
		Assignments: capi.At[capi.Assignment](assignments), Count: uint(count),
		R: capi.At[curve.Scalar](r), S: capi.At[curve.Scalar](s),
	}
}

func text(address uintptr) string { return C.GoString(capi.At[C.char](address)) }

//export create_SRS
func create_SRS(out, path uintptr, cache C.bool) C.status {
	return status(func() error { return library.CreateSRS(capi.At[capi.Handle](out), text(path), bool(cache)) })
}

//export clone_SRS
func clone_SRS(key uintptr) (clone C.srs) {
	_ = capi.Guard(func() error {
		clone.handle = C.uintptr_t(library.CloneSRS(capi.At[capi.Handle](key)))
		return nil
	})
	return clone
}

//export drop_SRS
func drop_SRS(key uintptr) {
	_ = capi.Guard(func() error { return library.DropSRS(capi.At[capi.Handle](key)) })
}

//export evict_SRS
func evict_SRS(key uintptr) {
	_ = capi.Guard(func() error { return library.EvictSRS(capi.At[capi.Handle](key)) })
}

// cuzk passes two more arguments and bellperson does not, so they are not read.
//
//export generate_groth16_proofs_c
func generate_groth16_proofs_c(assignments uintptr, count C.size_t, r, s, proofs, key uintptr) C.status {
	return status(func() error {
		return library.Prove(context.Background(), batch(assignments, count, r, s), capi.At[capi.Handle](key), capi.At[capi.Proof](proofs))
	})
}

// The graph has a mutex for each card and picks the card, so it needs neither of
// the caller's.
//
//export generate_groth16_proofs_start_c
func generate_groth16_proofs_start_c(
	assignments uintptr, count C.size_t, r, s, key, mutex uintptr, gpu C.int, pending uintptr,
) C.status {
	return status(func() error {
		return library.Start(context.Background(), batch(assignments, count, r, s), capi.At[capi.Handle](key), capi.At[capi.Handle](pending))
	})
}

//export finalize_groth16_proof_c
func finalize_groth16_proof_c(pending, proofs uintptr) C.status {
	return status(func() error { return library.Finalize(capi.Handle(pending), capi.At[capi.Proof](proofs)) })
}

//export destroy_pending_proof
func destroy_pending_proof(pending uintptr) { library.Destroy(capi.Handle(pending)) }

//export create_gpu_mutex
func create_gpu_mutex() uintptr { return uintptr(capi.NewHandle()) }

// The handle stands for nothing, so there is nothing to free.
//
//export destroy_gpu_mutex
func destroy_gpu_mutex(mutex uintptr) {}
