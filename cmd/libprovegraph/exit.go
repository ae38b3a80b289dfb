package main

import "C"

import "github.com/provegraph/provegraph/internal/capi"

// provegraph_at_exit sends the last spans, since neither interface has a call
// that ends the library.
//
//export provegraph_at_exit
func provegraph_at_exit() { _ = capi.Guard(exporting.Load().Close) }
