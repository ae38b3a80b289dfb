package main

/*
#include <stdlib.h>
#include <unistd.h>

extern void provegraph_at_exit(void);

// A forked child has none of the Go runtime's threads, and must not call it.
static pid_t owner;
static void at_exit(void) { if (getpid() == owner) provegraph_at_exit(); }
static void hook_exit(void) { owner = getpid(); atexit(at_exit); }
*/
import "C"

import (
	"sync/atomic"

	"github.com/provegraph/provegraph/internal/capi"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/tracing"
)

var (
	exporting atomic.Pointer[tracing.Session]

	library = capi.New(func() (*pipelines.Prover, error) {
		prover, session, err := capi.OpenFromEnvironment()
		if err == nil && session.Exporting() {
			exporting.Store(session)
			C.hook_exit()
		}
		return prover, err
	})
)
