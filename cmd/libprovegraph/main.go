// Libprovegraph is the C library, which `make lib` builds. provegraph.h declares
// its functions, and package capi does their work.
//
// Here a handle is a uintptr where the header has a pointer, since Go must not
// take one for an address.
package main

func main() {}
