package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/provegraph/provegraph/ceremony"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/calculator"
)

const (
	exitInvalid     = 1
	exitBadInput    = 2
	exitFailure     = 3
	exitInterrupted = 130
)

// exitError is an error with the exit code that it gives.
type exitError struct {
	error
	code int
}

// badInput marks an error as the user's to mend. It leaves nil alone.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, exitBadInput}
}

// explain returns the exit code for an error, and the line that reports it.
func explain(ctx context.Context, err error) (code int, message string) {
	if ctx.Err() != nil {
		return exitInterrupted, "interrupted"
	}
	code = exitFailure
	if e, ok := errors.AsType[exitError](err); ok {
		code = e.code
	} else if e, ok := errors.AsType[*groth16.InputError](err); ok {
		code, err = exitBadInput, e // the stage that read the file is beside the point
	} else if e, ok := errors.AsType[*pipelines.ConfigError](err); ok {
		code, err = exitBadInput, e
	} else if e, ok := errors.AsType[*calculator.AssertionError](err); ok {
		code, err = exitInvalid, e
	} else if e, ok := errors.AsType[*family.UnsatisfiedError](err); ok {
		code, err = exitInvalid, e
	} else if errors.Is(err, stages.ErrUnsatisfied) || errors.Is(err, groth16.ErrInvalidProof) || errors.Is(err, ceremony.ErrInvalid) {
		code = exitInvalid
	}
	return code, oneLine(err.Error())
}

func oneLine(text string) string { return strings.ReplaceAll(text, "\n", "; ") }
