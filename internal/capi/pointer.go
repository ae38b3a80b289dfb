package capi

import "unsafe"

// lowestPointer is the lowest address, but for null, that Go lets a pointer
// hold: the runtime ends the process if it moves a stack that has a lower one.
// Nothing is mapped there.
const lowestPointer = 4096

// At returns the pointer for an address that the caller passed. Every one must
// come this way, since Rust gives an empty slice an address such as 1 or 8. The
// result for that is not null either, and as little readable.
func At[T any](address uintptr) *T {
	if address == 0 {
		return nil
	}
	return (*T)(unsafe.Add(nil, max(address, lowestPointer)))
}

// pointerIn is [At] for a field of the caller's structure.
func pointerIn[T any](field **T) *T {
	if address := *(*uintptr)(unsafe.Pointer(field)); address < lowestPointer {
		return At[T](address)
	}
	return *field
}
