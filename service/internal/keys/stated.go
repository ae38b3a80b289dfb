package keys

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/service/api"
)

// HasPieces reports whether a key is one file whose pieces have these hashes. It works from the digest alone,
// so it serves a front end that lacks the file.
func HasPieces(key *api.Key, pieces []byte) bool {
	layout := LayoutOf(key.Family)
	if len(layout.Extensions) != 1 {
		return false
	}
	for _, extension := range []string{layout.Extensions[0], layout.Alternatives[layout.Extensions[0]]} {
		if sum := sha256.Sum256(filePart(extension, key.Size, pieces)); hex.EncodeToString(sum[:]) == key.Digest {
			return true
		}
	}
	return false
}

// filePart is what one file adds to a key's digest.
func filePart(extension string, size int64, pieces []byte) []byte {
	return fmt.Appendf(nil, "%s %d %s", extension, size, pieces)
}

// DigestOfCalculator returns that of a calculator which is one file, given the hashes of its pieces.
func DigestOfCalculator(pieces []byte) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", pieces))
	return hex.EncodeToString(sum[:16])
}

// digestCalculatorFile sets [Key.CalculatorFileDigest], and reads the file only if it is new since before.
func (k *Key) digestCalculatorFile(ctx context.Context, before Key) (err error) {
	if k.Calculator.Command == nil {
		k.CalculatorFileDigest = k.CalculatorDigest
		return nil
	}
	replaced := Key{Calculator: family.Calculator{Path: k.Calculator.Path}}
	replaced.calculatorFiles = filesOf(replaced.Calculator)
	k.replacedFiles, k.CalculatorFileDigest = replaced.calculatorFiles, before.CalculatorFileDigest
	if !slices.Equal(before.replacedFiles, k.replacedFiles) {
		k.CalculatorFileDigest, err = calculatorDigest(ctx, replaced)
	}
	return err
}
