// Package capi is the C library without the C: supraseal-c2's interface for
// Filecoin's provers, and rapidsnark's for circom's.
//
// Its structures have the layout of those in provegraph.h, and its methods take
// the caller's pointers from [At]. Run each under [Guard]. The caller holds
// keys and pending proofs as a [Handle], so a stale one is an error and not a
// wild pointer.
package capi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/tracing"
)

// Library is the state behind both interfaces. All of its calls share one
// prover, and may come from any number of threads.
type Library struct {
	open func() (*pipelines.Prover, error)

	mu     sync.Mutex
	prover *pipelines.Prover // nil until a call needs it

	files   paramsFiles
	keys    table[*params]
	pending table[*pending]
	zkeys   table[*zkey]
}

// New returns a library that calls open when it first needs a prover, and again
// on later calls if that failed.
func New(open func() (*pipelines.Prover, error)) *Library { return &Library{open: open} }

// OpenFromEnvironment opens the prover that the PROVEGRAPH_ variables describe,
// tracing to where the OTEL_ ones say. The session is for the caller to close.
//
// If the device "auto" falls back to the CPU, it says why on standard error,
// since neither C interface has a place for a warning.
func OpenFromEnvironment() (*pipelines.Prover, *tracing.Session, error) {
	config, err := pipelines.Load(pipelines.Sources{Environ: os.Environ()})
	if err != nil {
		return nil, nil, err
	}
	// The caller synthesizes in the same process, with about as much memory as the library's copies take.
	config.Resources.HostMemory = cmp.Or(config.Resources.HostMemory, pipelines.Size(hostmem.Limit()/2))
	session, err := tracing.Start(context.Background(), tracing.Options{})
	if err != nil {
		return nil, nil, err
	}
	prover, err := pipelines.Open(config, pipelines.WithTracerProvider(session.Provider()))
	if err != nil {
		return nil, nil, errors.Join(err, session.Close())
	}
	if backend := prover.Backend(); !backend.OnCard() && backend.Why() != "" {
		fmt.Fprintf(os.Stderr, "provegraph: proving on the CPU: %s. Set PROVEGRAPH_DEVICE to cuda to make this an error, or to cpu to hide this message.\n", backend.Why())
	}
	return prover, session, nil
}

func (l *Library) start() (_ *pipelines.Prover, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.prover == nil {
		l.prover, err = l.open()
	}
	return l.prover, err
}

// Close frees whatever the caller has not, and closes the prover. No call may be
// under way.
func (l *Library) Close() error {
	var errs []error
	for _, p := range l.pending.takeAll() {
		p.abandon()
	}
	for _, p := range l.keys.takeAll() {
		errs = append(errs, l.files.release(p))
	}
	errs = append(errs, l.files.evict(func(*params) bool { return true }))
	for _, z := range l.zkeys.takeAll() {
		errs = append(errs, z.close())
	}
	if l.prover != nil {
		errs = append(errs, l.prover.Close())
	}
	return errors.Join(errs...)
}
