package stages

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

// ErrUnsatisfied means that the witness is wrong. A key has no C matrix, so that
// may show only when the finished proof does not verify: see [RejectedError].
var ErrUnsatisfied = errors.New("the witness does not satisfy the circuit")

// RejectedError is the failure of the verify stage. It wraps
// [groth16.ErrInvalidProof], and [ErrUnsatisfied] unless the proof is Damaged.
// The stage cannot tell a wrong witness from a fault of the device; a Prover of
// package pipelines does that.
type RejectedError struct {
	// Damaged says that a point of the proof is not in its group, which no
	// witness can cause.
	Damaged bool
	// Digest tells proofs apart. The proof itself is withheld, since only a valid
	// one is sure to hide its witness.
	Digest [sha256.Size]byte
	Err    error // the verifier's
}

func reject(proof groth16.Proof, err error) error {
	if errors.Is(err, groth16.ErrForgeableKey) {
		return err
	}
	return &RejectedError{
		Damaged: errors.Join(proof.A.Validate(), proof.B.Validate(), proof.C.Validate()) != nil,
		Digest:  sha256.Sum256(slices.Concat(proof.A.Bytes(), proof.B.Bytes(), proof.C.Bytes())),
		Err:     err,
	}
}

func (e *RejectedError) Error() string {
	if e.Damaged {
		return fmt.Sprintf("the key's points are damaged, or the device is faulty (%v)", e.Err)
	}
	return fmt.Sprintf("%v (%v)", ErrUnsatisfied, e.Err)
}

// Unwrap returns Err, and [ErrUnsatisfied] unless the proof is Damaged.
func (e *RejectedError) Unwrap() []error {
	if e.Damaged {
		return []error{e.Err}
	}
	return []error{ErrUnsatisfied, e.Err}
}

const verified = attribute.Key("provegraph.verified")

// Verify returns the stage that checks each proof, so that a wrong one never
// leaves. A key without a verifying key passes unchecked, as its span and the
// result say.
//
//	e(A, B) = e(α, β) · e(Σ publicᵢ · ICᵢ, γ) · e(C, δ)
//
// It checks the small proofs that are waiting for it together, with [groth16.VerifyAll].
func Verify() stage.Stage[Result, Result] { return verifier{} }

type verifier struct{}

func (verifier) Batch(item stage.Item) stage.Batch {
	if p, err := stage.InputOf[Partition](item); err != nil || p.Key == nil || p.Key.Groth16().VerifyingKey == nil {
		return stage.Batch{}
	}
	return batchOf(item)
}

func (verifier) RunAll(ctx context.Context, items []stage.Item, in []Result) []stage.Result[Result] {
	vk := items[0].Input().(Partition).Key.Groth16().VerifyingKey // Batch has checked that
	errs := groth16.VerifyAll(vk, each(in, func(_ int, r Result) groth16.Claim { return groth16.Claim{Public: r.Public, Proof: r.Proof} }))
	trace.SpanFromContext(ctx).SetAttributes(verified.Bool(true))
	return each(in, func(i int, r Result) stage.Result[Result] {
		if errs[i] != nil {
			return stage.Result[Result]{Err: reject(r.Proof, errs[i])}
		}
		r.Verified = true
		return stage.Result[Result]{Value: r}
	})
}

func (verifier) Run(ctx context.Context, item stage.Item, r Result) (Result, error) {
	p, err := stage.InputOf[Partition](item)
	if err != nil {
		return Result{}, err
	}
	if vk := p.Key.Groth16().VerifyingKey; vk != nil {
		if err := groth16.Verify(vk, r.Public, r.Proof); err != nil {
			return Result{}, reject(r.Proof, err)
		}
		r.Verified = true
	}
	trace.SpanFromContext(ctx).SetAttributes(verified.Bool(r.Verified))
	return r, nil
}
