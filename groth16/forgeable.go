package groth16

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/logsource"
)

// ErrForgeableKey is wrapped by the error for a key under which proofs can be made without a witness.
var ErrForgeableKey = errors.New("anyone can forge proofs for this key")

// allowVariable is read here, so that one switch serves every command, client and library.
const allowVariable = "PROVEGRAPH_TEST_ALLOW_FORGEABLE_KEY"

// CheckSound returns an [*InputError] that wraps [ErrForgeableKey] if the key shows how to forge
// proofs. Every verifier and prover of this module calls it. A nil key passes.
//
// A key whose ceremony lacks a contribution passes while the environment has
// PROVEGRAPH_TEST_ALLOW_FORGEABLE_KEY=1. A key with a point at infinity never does.
func (vk *VerifyingKey) CheckSound() error {
	switch allowable, err := vk.forgery(); {
	case err == nil, allowable && os.Getenv(allowVariable) == "1":
		return nil
	case allowable:
		return &InputError{Err: fmt.Errorf("%w (to use it in a test, set %s=1 in provegraph's environment)", err, allowVariable)}
	default:
		return &InputError{Err: err}
	}
}

// forgery looks for a way to merge two of the three terms on the right of
//
//	e(A, B) = e(α, β) e(Σ public·IC, γ) e(C, δ)
//
// or to drop one, after which A, B and C can be read off the key.
func (vk *VerifyingKey) forgery() (allowable bool, _ error) {
	if vk == nil {
		return false, nil
	}
	if i := slices.IndexFunc([]curve.Point{vk.Alpha1, vk.Beta2, vk.Gamma2, vk.Delta2}, curve.Point.IsInfinity); i >= 0 {
		return false, fmt.Errorf("%w: its %s is the point at infinity", ErrForgeableKey, []string{"alpha", "beta", "gamma", "delta"}[i])
	}
	same := func(p, q curve.Point) bool { return p == q || p == q.Neg() }
	switch {
	case same(vk.Gamma2, vk.Delta2):
		return true, fmt.Errorf("%w: its gamma is ±delta, as in a .zkey that has had no contribution", ErrForgeableKey)
	case same(vk.Beta2, vk.Gamma2), same(vk.Beta2, vk.Delta2):
		return true, fmt.Errorf("%w: its beta is ±gamma or ±delta, as when its powers of tau have had no contribution", ErrForgeableKey)
	}
	return false, nil
}

// Warning returns what to tell the user wherever the key is used, or "". A nil key has no warning.
func (vk *VerifyingKey) Warning() string {
	if _, err := vk.forgery(); err != nil {
		return err.Error()
	}
	if vk != nil && vk.Development {
		return logsource.DevelopmentWarning
	}
	return ""
}
