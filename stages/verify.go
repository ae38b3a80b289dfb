package stages

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/trait"
	"github.com/provegraph/provegraph/stage"
)

// ErrUnsatisfied means that the witness is wrong. A key has no C matrix, so that
// may show only when the finished proof does not verify.
var ErrUnsatisfied = errors.New("the witness does not satisfy the circuit")

func reject(proof groth16.Proof, err error) error {
	if errors.Is(err, groth16.ErrForgeableKey) {
		return err
	}
	return &blame.Rejection{
		Damaged: errors.Join(proof.A.Validate(), proof.B.Validate(), proof.C.Validate()) != nil,
		Digest:  sha256.Sum256(slices.Concat(proof.A.Bytes(), proof.B.Bytes(), proof.C.Bytes())),
		Err:     err, Unsatisfied: ErrUnsatisfied,
	}
}

func (p Partition) verifier() trait.Verifier {
	if source, ok := p.Source.(trait.Verifying); ok {
		return source.Verifier()
	}
	if vk := p.Key.Groth16().VerifyingKey; vk != nil {
		return trait.KeyVerifier{Key: vk}
	}
	return nil
}

// verify checks each proof, so that a wrong one never
// leaves. A proof that has no verifying key passes unchecked, as its span and the result say.
//
//	e(A, B) = e(α, β) · e(Σ publicᵢ · ICᵢ, γ) · e(C, δ)
//
// It checks the small proofs that are waiting for it together.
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
	trace.SpanFromContext(ctx).SetAttributes(schema.Verified.Bool(verifier != nil))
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
