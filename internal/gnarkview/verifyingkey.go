package gnarkview

import (
	"errors"
	"fmt"

	gnark "github.com/consensys/gnark/backend/groth16"
	blsgnark "github.com/consensys/gnark/backend/groth16/bls12-381"
	bngnark "github.com/consensys/gnark/backend/groth16/bn254"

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
	var alpha, ic, in2 groth16.Points
	var hashed [][]int
	var keys int
	if v, _ := vk.(*bngnark.VerifyingKey); v != nil {
		const c = groth16.BN254
		alpha, ic, in2 = g1(c, v.G1.Alpha), g1(c, v.G1.K...), g2(c, v.G2.Beta, v.G2.Gamma, v.G2.Delta)
		hashed, keys = v.PublicAndCommitmentCommitted, len(v.CommitmentKeys)
	} else if v, _ := vk.(*blsgnark.VerifyingKey); v != nil {
		const c = groth16.BLS12381
		alpha, ic, in2 = g1(c, v.G1.Alpha), g1(c, v.G1.K...), g2(c, v.G2.Beta, v.G2.Gamma, v.G2.Delta)
		hashed, keys = v.PublicAndCommitmentCommitted, len(v.CommitmentKeys)
	} else {
		return VerifyingKey{}, unsupported("verifying key")
	}
	public := ic.Len() - 1 - keys
	if public < 0 || len(hashed) != keys {
		return VerifyingKey{}, errors.New("the verifying key is damaged: its counts disagree")
	}
	for i, inputs := range hashed {
		for _, v := range inputs {
			if v < 1 || v > public+i {
				return VerifyingKey{}, fmt.Errorf("the verifying key is damaged: commitment %d covers input %d of %d", i, v, public+i)
			}
		}
	}
	key := groth16.VerifyingKey{Curve: ic.Curve, Alpha1: alpha.At(0), Beta2: in2.At(0), Gamma2: in2.At(1), Delta2: in2.At(2), IC: ic}
	return VerifyingKey{key, public, keys}, nil
}

// CheckPair returns an error unless both keys come from one set-up.
func CheckPair(key *groth16.ProvingKey, commitments int, vk gnark.VerifyingKey) error {
	v, err := VerifyingKeyOf(vk)
	if err == nil && (v.Alpha1 != key.Alpha1 || v.Beta2 != key.Beta2 || v.Delta2 != key.Delta2 || v.Public != key.Public || v.Commitments != commitments) {
		return errors.New("the verifying key belongs to another proving key")
	}
	return err
}
