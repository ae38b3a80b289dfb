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
// leaves. A proof that has no [Verifier] passes unchecked, as its span and the result say.
//
//	e(A, B) = e(α, β) · e(Σ publicᵢ · ICᵢ, γ) · e(C, δ)
//
// It checks the small proofs that are waiting for it together.
func Verify() stage.Stage[Result, Result] { return verify{} }

// A Verifier checks proofs as [groth16.VerifyAll] does. Proofs are checked together if their verifiers are equal.
type Verifier interface {
	VerifyAll([]groth16.Claim) []error
}

// Verifying is a [Source] whose proof is not checked with the key's own verifying key.
type Verifying interface {
	Source
	// Verifier returns a comparable value, or nil to leave the proof unchecked.
	Verifier() Verifier
}

// KeyVerifier is the usual [Verifier].
type KeyVerifier struct{ Key *groth16.VerifyingKey }

// VerifyAll implements [Verifier].
func (v KeyVerifier) VerifyAll(claims []groth16.Claim) []error {
	if len(claims) == 1 { // which needs no weight
		return []error{groth16.Verify(v.Key, claims[0].Public, claims[0].Proof)}
	}
	return groth16.VerifyAll(v.Key, claims)
}

func (p Partition) verifier() Verifier {
	if source, ok := p.Source.(Verifying); ok {
		return source.Verifier()
	}
	if vk := p.Key.Groth16().VerifyingKey; vk != nil {
		return KeyVerifier{vk}
	}
	return nil
}

type verify struct{}

func (verify) Batch(item stage.Item) stage.Batch {
	if p, err := stage.InputOf[Partition](item); err == nil && p.Key != nil {
		return stage.Batch{Key: p.verifier(), Size: p.Key.Plan().BatchSize}
	}
	return stage.Batch{}
}

func (v verify) Run(ctx context.Context, item stage.Item, in Result) (Result, error) {
	result := v.RunAll(ctx, []stage.Item{item}, []Result{in})[0]
	return result.Value, result.Err
}

func (verify) RunAll(ctx context.Context, items []stage.Item, in []Result) []stage.Result[Result] {
	p, err := stage.InputOf[Partition](items[0])
	results := each(in, func(r Result) stage.Result[Result] { return stage.Result[Result]{Value: r, Err: err} })
	if err != nil {
		return results
	}
	verifier := p.verifier()
	trace.SpanFromContext(ctx).SetAttributes(verified.Bool(verifier != nil))
	if verifier == nil {
		return results
	}
	for i, err := range verifier.VerifyAll(each(in, func(r Result) groth16.Claim { return groth16.Claim{Public: r.Public, Proof: r.Proof} })) {
		results[i].Value.Verified = true
		if err != nil {
			results[i] = stage.Result[Result]{Err: reject(in[i].Proof, err)}
		}
	}
	return results
}
