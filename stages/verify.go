package stages

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

// ErrUnsatisfied means that a finished proof did not verify. A key has no C
// matrix, so this is how a wrong witness shows; so would a damaged key or a
// fault of the device. The error also wraps [groth16.ErrInvalidProof].
var ErrUnsatisfied = errors.New("the witness does not satisfy the circuit")

const verified = attribute.Key("provegraph.verified")

// Verify returns the stage that checks each proof, so that a wrong one never
// leaves. A key without a verifying key passes unchecked, as its span and the
// result say.
func Verify() stage.Stage[Result, Result] { return stage.Func(verify) }

func verify(ctx context.Context, item stage.Item, r Result) (Result, error) {
	p, err := stage.InputOf[Partition](item)
	if err != nil {
		return Result{}, err
	}
	if vk := p.Key.Groth16().VerifyingKey; vk != nil {
		if err := groth16.Verify(vk, r.Public, r.Proof); err != nil {
			return Result{}, fmt.Errorf("%w (%w)", ErrUnsatisfied, err)
		}
		r.Verified = true
	}
	trace.SpanFromContext(ctx).SetAttributes(verified.Bool(r.Verified))
	return r, nil
}
