package stdio

import (
	"bytes"
	"context"
	"errors"

	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/stages/calculator"
)

// witness keeps no calculator open, since the cache has its trace.
func (s *Server) witness(ctx context.Context, r request) (response, error) {
	c, err := calculator.Open(ctx, r.Calculator, s.Family.Calculator)
	if err != nil {
		return response{}, err
	}
	defer func() { _ = c.Close() }()
	input, err := c.ParseInput("", r.Data)
	if err != nil {
		return response{}, err
	}
	values, err := input.Witness(ctx)
	if _, rejected := errors.AsType[*calculator.AssertionError](err); rejected {
		return response{}, &family.UnsatisfiedError{Err: err}
	} else if err != nil {
		return response{}, err
	}
	var file bytes.Buffer
	err = circom.WriteWitness(&file, c.Info().Curve, values)
	return response{Data: file.Bytes()}, err
}
