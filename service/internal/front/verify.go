package front

import (
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
)

func (f *Front) Verify(ctx context.Context, r *api.VerifyRequest) (*api.VerifyResponse, error) {
	if err := f.verifying.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.verifying.Release(1)
	verify, err := f.verifier(ctx, r)
	if err != nil {
		return nil, err
	}
	// Each has either its text or its bytes.
	switch err := verify(append([]byte(r.ProofJson), r.Proof...), append([]byte(r.PublicJson), r.PublicWitness...), r.HashToField); {
	case err == nil:
		return &api.VerifyResponse{Valid: true}, nil
	case circom.IsRejection(err):
		return &api.VerifyResponse{Message: err.Error()}, nil
	default:
		return nil, invalid(err)
	}
}

func (f *Front) verifier(ctx context.Context, r *api.VerifyRequest) (family.Verifier, error) {
	if (r.Key == "") == (r.VerificationKeyJson == "") {
		return nil, invalid(errors.New("give either key or verification_key_json"))
	}
	if r.Key == "" && r.KeySha256 != "" {
		return nil, invalid(errors.New("key_sha256 goes with key, and not with verification_key_json"))
	}
	if r.Key == "" {
		return func(proof, public []byte, _ string) error {
			return circom.VerifyJSON([]byte(r.VerificationKeyJson), public, proof)
		}, nil
	}
	var verify family.Verifier
	key, err := f.Catalog.Lookup(ctx, r.Key)
	if err == nil {
		if err := checkStatedKey(key.Describe(), r.KeySha256); err != nil {
			return nil, err
		}
		verify, err = key.Verifier()
	}
	if e, ok := errors.AsType[*groth16.InputError](err); ok && !inputfile.IsShortage(err) {
		return nil, precondition(fmt.Errorf("key %q: %w", r.Key, e.Err))
	}
	switch {
	case errors.Is(err, keys.ErrNotFound) && f.Queue.Shared():
		return nil, fmt.Errorf("%w on this front end: give it --keys, or send verification_key_json", err)
	case err == nil, errors.Is(err, keys.ErrNotFound), errors.Is(err, keys.ErrBadName), inputfile.IsShortage(err), ctx.Err() != nil:
		return verify, err
	}
	return nil, precondition(err)
}
