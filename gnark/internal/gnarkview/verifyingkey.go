package gnarkview

import (
	"errors"
	"fmt"

	gnark "github.com/consensys/gnark/backend/groth16"

	"github.com/provegraph/provegraph/groth16"
)

// VerifyingKey is a verifying key. Its IC ends with a point for each commitment.
type VerifyingKey struct {
	groth16.VerifyingKey
	Public, Commitments int
}

// VerifyingKeyOf returns the view of a key whose indices gnark's verifier, which
// does not check them, can follow.
func VerifyingKeyOf(vk gnark.VerifyingKey) (VerifyingKey, error) {
	for c, b := range bindings {
		if parts, ok := b.verifyingKey(c, vk); ok {
			return parts.view()
		}
	}
	return VerifyingKey{}, unsupported("verifying key", vk)
}

// verifyingParts are the fields of gnark's verifying key, unchecked.
type verifyingParts struct {
	alpha, ic, in2 groth16.Points // in2 has β, γ and δ
	hashed         [][]int        // the inputs that each commitment covers
	commitments    int
}

func (p verifyingParts) view() (VerifyingKey, error) {
	public := p.ic.Len() - 1 - p.commitments
	if public < 0 || len(p.hashed) != p.commitments {
		return VerifyingKey{}, errors.New("the verifying key is damaged: its counts disagree")
	}
	for i, inputs := range p.hashed {
		for _, v := range inputs {
			if v < 1 || v > public+i {
				return VerifyingKey{}, fmt.Errorf("the verifying key is damaged: commitment %d covers input %d of %d", i, v, public+i)
			}
		}
	}
	key := groth16.VerifyingKey{Curve: p.ic.Curve, Alpha1: p.alpha.At(0), Beta2: p.in2.At(0), Gamma2: p.in2.At(1), Delta2: p.in2.At(2), IC: p.ic}
	return VerifyingKey{key, public, p.commitments}, nil
}

// CheckPair returns an error unless both keys come from one set-up, and a sound one.
func CheckPair(key *groth16.ProvingKey, commitments int, vk gnark.VerifyingKey) error {
	v, err := VerifyingKeyOf(vk)
	if err == nil && (v.Alpha1 != key.Alpha1 || v.Beta2 != key.Beta2 || v.Delta2 != key.Delta2 || v.Public != key.Public || v.Commitments != commitments) {
		return errors.New("the verifying key belongs to another proving key")
	}
	if err != nil {
		return err
	}
	return v.CheckSound()
}
