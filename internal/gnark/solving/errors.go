package solving

import (
	"errors"
	"fmt"

	"github.com/consensys/gnark/logger"
	"github.com/rs/zerolog"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stages"
)

// A SolverError means that the solver found no assignment for the witness. It
// wraps [stages.ErrUnsatisfied], and its text holds no value.
type SolverError struct {
	// Constraint is the number of the constraint that does not hold, or -1.
	Constraint int
	// Hint names the hint that failed, if one did. The hint's own error is
	// wrapped but not printed, since it may hold values.
	Hint string

	cause  error
	advice string // for a circuit of another version of gnark
}

func (e *SolverError) Error() string { return withAdvice(e.failure(), e.advice) }

func withAdvice(failure, advice string) string {
	if advice == "" {
		return failure
	}
	return failure + ". The cause may be that " + advice
}

func (e *SolverError) failure() string {
	switch {
	case e.Hint != "":
		return fmt.Sprintf("%v: hint %s failed", stages.ErrUnsatisfied, e.Hint)
	case e.Constraint >= 0:
		return fmt.Sprintf("%v: constraint #%d does not hold", stages.ErrUnsatisfied, e.Constraint)
	}
	return fmt.Sprintf("%v: the solver could not assign every wire", stages.ErrUnsatisfied)
}

// Unwrap returns [stages.ErrUnsatisfied], and a failed hint's error.
func (e *SolverError) Unwrap() []error {
	if e.cause == nil {
		return []error{stages.ErrUnsatisfied}
	}
	return []error{stages.ErrUnsatisfied, e.cause}
}

// BlameKey explains an invalid proof of a witness that the solver has found good. It leaves any other error alone.
func BlameKey(err error) error {
	if errors.Is(err, groth16.ErrInvalidProof) {
		return fmt.Errorf("the witness is good, so the key is damaged or for another circuit, or the device is faulty: %w", err)
	}
	return err
}

// The solver logs its failure, as an error without a message, to gnark's global
// logger whatever its options say. That logger has no lock, so this is the one
// safe time to change it.
func init() {
	logger.Set(logger.Logger().Hook(zerolog.HookFunc(func(e *zerolog.Event, level zerolog.Level, message string) {
		if level == zerolog.ErrorLevel && message == "" {
			e.Discard()
		}
	})))
}
