package gnarkfile

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"

	"github.com/consensys/gnark-crypto/ecc"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/std/recursion"
	"golang.org/x/crypto/sha3"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

// outerCurves are those of the circuits that may verify a proof.
var outerCurves = map[string]ecc.ID{
	"recursion-bn254": ecc.BN254, "recursion-bls12-381": ecc.BLS12_381, "recursion-bls12-377": ecc.BLS12_377, "recursion-bw6-761": ecc.BW6_761,
}

// HashNames lists the hashes to the field that a proof with commitments may be
// made with. Its file does not say which.
func HashNames() []string {
	return append([]string{"default", "solidity", "sha256"}, slices.Sorted(maps.Keys(outerCurves))...)
}

// NewHash returns one of [HashNames].
func NewHash(name string, c curve.Curve) (hash.Hash, error) {
	switch name {
	case "default":
		return gnarkview.NewHash(c, constraint.CommitmentDst), nil
	case "solidity":
		return sha3.NewLegacyKeccak256(), nil
	case "sha256":
		return sha256.New(), nil
	}
	outer, ok := outerCurves[name]
	if !ok {
		return nil, fmt.Errorf("the hash to the field is not one of %s", strings.Join(HashNames(), ", "))
	}
	return recursion.NewShort(outer.ScalarField(), c.Modulus())
}
