package gnark

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solving"
	"github.com/provegraph/provegraph/internal/trait"
	"github.com/provegraph/provegraph/stages"
)

// Verifier implements [trait.Verifying]. Only gnark's own verifier knows of commitments.
func (s *source) Verifier() trait.Verifier {
	switch {
	case s.vk == nil:
		return nil
	case len(s.commitments) > 0:
		return s
	}
	return trait.KeyVerifier{Key: s.plainVK}
}

// VerifyAll runs gnark's verifier on the one proof that the source stands for.
func (s *source) VerifyAll(claims []groth16.Claim) []error {
	public, err := s.Witness.Public()
	if err != nil {
		return []error{err}
	}
	err = gnarkgroth16.Verify(s.proof(claims[0].Proof), s.vk, public, backend.WithVerifierHashToFieldFunction(solving.Share(s.hash)))
	if err != nil {
		err = fmt.Errorf("%w: %w", groth16.ErrInvalidProof, err)
	}
	return []error{err}
}

// check does what the graph has not: it may lack a verify stage, or have a plug-in that does not know gnark's keys.
func (s *source) check(r stages.Result) error {
	public := s.Public()
	switch {
	case r.Verified && slices.Equal(r.Public, public):
		return nil
	case s.vk != nil:
		return s.Verifier().VerifyAll([]groth16.Claim{{Public: public, Proof: r.Proof}})[0]
	}
	errs := []error{r.Proof.A.Validate(), r.Proof.B.Validate(), r.Proof.C.Validate()}
	for _, c := range s.commitments {
		errs = append(errs, c.point.Validate(), c.knowledge.Validate())
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%w: %w", groth16.ErrInvalidProof, err)
	}
	return nil
}

// blameKey rewords the error for a wrong proof, whose witness the solver has found good.
func blameKey(err error) error {
	if rejected, ok := errors.AsType[*blame.Rejection](err); ok {
		err = rejected.Err
	} else if errors.Is(err, blame.ErrDamagedKey) {
		return fmt.Errorf("%w: %w", groth16.ErrInvalidProof, err)
	}
	return solving.BlameKey(err)
}

// plainKeyOf checks a verifying key against the proving key. It returns the same
// value for the same contents, so that the proofs under it can be verified together.
func (k *loadedKey) plainKeyOf(vk gnarkgroth16.VerifyingKey) (*groth16.VerifyingKey, error) {
	if err := gnarkview.CheckPair(k.main.Groth16(), len(k.shape.Commitments), vk); err != nil {
		return nil, err
	}
	view, _ := gnarkview.VerifyingKeyOf(vk) // which CheckPair has called
	if last := k.lastVK.Load(); last != nil && last.Gamma2 == view.Gamma2 && bytes.Equal(last.IC.Data, view.IC.Data) {
		return last, nil
	}
	view.IC.Data = slices.Clone(view.IC.Data)
	k.lastVK.Store(&view.VerifyingKey)
	return &view.VerifyingKey, nil
}
