package capi

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/sourcegraph/conc/panics"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/pipelines"
)

// Guard calls f, and returns an error if it panics or touches memory that is
// not there. Of the goroutines that f starts, it covers those of arith.Parallel.
func Guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		v := recover()
		if passedOn, ok := v.(*panics.Recovered); ok {
			v = passedOn.Value
		}
		switch v.(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = badArgument("a pointer or a length leads outside the process's memory")
		default:
			err = &graph.PanicError{Value: v, Stack: debug.Stack()}
		}
	}()
	return f()
}

func badArgument(format string, args ...any) error {
	return &groth16.InputError{Err: fmt.Errorf(format, args...)}
}

// The codes of supraseal-c2's interface, whose callers know only that zero is
// success. The others are the command line's exit codes.
const (
	OK = iota
	Unsatisfied
	BadInput
	Failure
)

// Code returns the code of an error in supraseal-c2's interface.
func Code(err error) int {
	switch {
	case err == nil:
		return OK
	case errors.As(err, new(*groth16.InputError)), errors.As(err, new(*pipelines.ConfigError)):
		return BadInput
	case errors.Is(err, groth16.ErrInvalidProof):
		return Unsatisfied
	}
	return Failure
}

// The codes of rapidsnark's prover.h.
const (
	ProverOK = iota
	ProverError
	ProverShortBuffer
	ProverWitnessLength
)

var (
	errShortBuffer   = errors.New("a buffer is too short")
	errWitnessLength = errors.New("invalid witness length")
)

// ProverCode returns the code of an error in rapidsnark's prover.h.
func ProverCode(err error) int {
	switch {
	case err == nil:
		return ProverOK
	case errors.Is(err, errShortBuffer):
		return ProverShortBuffer
	case errors.Is(err, errWitnessLength):
		return ProverWitnessLength
	}
	return ProverError
}

// The codes of rapidsnark's verifier.h.
const (
	VerifierValid = iota
	VerifierInvalid
	VerifierError
)

// VerifierCode returns the code of an error in rapidsnark's verifier.h.
func VerifierCode(err error) int {
	switch {
	case err == nil:
		return VerifierValid
	case errors.Is(err, groth16.ErrInvalidProof):
		return VerifierInvalid
	}
	return VerifierError
}
