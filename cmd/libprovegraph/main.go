// Libprovegraph is the C library, which `make lib` builds. provegraph.h declares
// its functions, and package capi does their work.
//
// Each of the header's pointers is a uintptr here. A handle is no address, and
// Go may hold an address as a pointer only once capi.At has seen it.
package main

func main() {}
