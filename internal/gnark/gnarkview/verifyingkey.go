package gnarkview

import (
	"errors"
	"fmt"

	gnark "github.com/consensys/gnark/backend/groth16"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/logsource"
)

// VerifyingKey is a verifying key. Its IC ends with a point for each commitment.
type VerifyingKey struct {
	groth16.VerifyingKey
	Public, Commitments int
}

// VerifyingKeyOf returns the view of a key whose indices gnark's verifier, which
// does not check them, can follow.
func VerifyingKeyOf(vk gnark.VerifyingKey) (VerifyingKey, error) {
	o, err := objectOf("verifying key", vk, gnark.NewVerifyingKey)
	if err != nil {
		return VerifyingKey{}, err
	}
	in1, in2 := o.field("G1"), o.field("G2")
	key := groth16.VerifyingKey{
		Curve: o.curve, Alpha1: in1.point(curve.G1, "Alpha"), IC: in1.points(curve.G1, "K"),
		Beta2: in2.point(curve.G2, "Beta"), Gamma2: in2.point(curve.G2, "Gamma"), Delta2: in2.point(curve.G2, "Delta"),
	}
	key.Development = logsource.IsDevelopment(key.Gamma2)
	hashed := *fieldOf[[][]int](o, "PublicAndCommitmentCommitted") // the inputs that each commitment covers
	public := key.IC.Len() - 1 - len(hashed)
	if public < 0 || len(hashed) != o.field("CommitmentKeys").Len() {
		return VerifyingKey{}, errors.New("the verifying key is damaged: its counts disagree")
	}
	for i, inputs := range hashed {
		for _, v := range inputs {
			if v < 1 || v > public+i {
				return VerifyingKey{}, fmt.Errorf("the verifying key is damaged: commitment %d covers input %d of %d", i, v, public+i)
			}
		}
	}
	return VerifyingKey{key, public, len(hashed)}, nil
}

// CheckPair returns an error unless both keys come from one set-up, and a sound one.
func CheckPair(key *groth16.ProvingKey, commitments int, vk gnark.VerifyingKey) error {
	v, err := VerifyingKeyOf(vk)
	if err != nil {
		return err
	}
	if v.Alpha1 != key.Alpha1 || v.Beta2 != key.Beta2 || v.Delta2 != key.Delta2 || v.Public != key.Public || v.Commitments != commitments {
		return errors.New("the verifying key belongs to another proving key")
	}
	return v.CheckSound()
}
