package front

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
)

// piecesOf reads a field in which a caller states which file it holds.
func piecesOf(field, stated string) ([]byte, error) {
	pieces, err := hex.DecodeString(stated)
	if err != nil || len(pieces)%sha256.Size != 0 {
		return nil, invalid(fmt.Errorf("%s must have 64 hexadecimal digits for each 16 MiB of the file", field))
	}
	return pieces, nil
}

// checkStatedKey refuses a caller who holds another key than the one that it names.
func checkStatedKey(key *api.Key, stated string) error {
	pieces, err := piecesOf("key_sha256", stated)
	switch {
	case stated == "" || err != nil:
		return err
	case key.Family != api.Family_FAMILY_CIRCOM:
		return precondition(fmt.Errorf("the keys differ: key_sha256 is for circom's keys, and the service's %q is not one", key.Name))
	case !keys.HasPieces(key, pieces):
		return precondition(fmt.Errorf("the keys differ: yours has other contents than the service's %q", key.Name))
	}
	return nil
}

// checkStatedCalculator refuses a caller who holds another calculator than the one with that digest.
// A program counts as the file that it runs in place of.
func (f *Front) checkStatedCalculator(ctx context.Context, key *api.Key, digest, stated string) error {
	pieces, err := piecesOf("calculator_sha256", stated)
	callers := keys.DigestOfCalculator(pieces)
	switch {
	case stated == "" || err != nil || callers == digest:
		return err
	case !keys.IsNative(digest):
		return precondition(fmt.Errorf("the calculators differ: yours has other contents than the service's for key %q", key.Name))
	}
	var files []string
	if own, err := f.Catalog.Lookup(ctx, key.Name); err == nil && own.Calculator.Path != "" {
		files = append(files, own.CalculatorFileDigest)
	}
	for _, k := range holdersOf(f.Roster.Workers(), key.Digest)[key.Digest] {
		if k.Name == key.Name && k.CalculatorDigest == digest && k.CalculatorFileDigest != "" {
			files = append(files, k.CalculatorFileDigest)
		}
	}
	if !slices.Contains(files, callers) {
		return precondition(fmt.Errorf("the calculators differ: the service runs a program for key %q, and does not have your calculator beside that key", key.Name))
	}
	return nil
}
