package keys

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// nativePrefix starts the digest of a native calculator, and of no other.
const nativePrefix = "native"

// IsNative reports whether a calculator's digest is that of a program.
func IsNative(digest string) bool { return strings.HasPrefix(digest, nativePrefix) }

// filesOf returns the words of a calculator's command, with a stamp for each that names a file.
func filesOf(c family.Calculator) (files []file) {
	words := slices.Clone(c.Command)
	if words == nil && c.Path != "" {
		words = []string{c.Path}
	} else if words != nil {
		if program, err := exec.LookPath(words[0]); err == nil {
			words[0] = program
		}
		words = append(words, words[0]+".dat") // where circom's C++ calculator has its constants
	}
	for i, word := range words {
		if f, err := identify(word); err == nil || i < len(c.Command) {
			files = append(files, f)
		}
	}
	return files
}

// calculatorDigest hashes the contents of the calculator's files, and its other arguments, so it
// is the same wherever those files lie. A program may be a wrapper that finds the real one by its own
// place or name, so its digest ends with one of the key's name, after an underscore.
func calculatorDigest(ctx context.Context, key Key) (string, error) {
	if !key.Calculator.Exists() {
		return "", nil
	}
	all := sha256.New()
	for _, f := range key.calculatorFiles {
		content := []byte(f.path)
		if f.Regular {
			var err error
			if content, err = hashPieces(ctx, f.path, f.Size); inputfile.IsShortage(err) || ctx.Err() != nil {
				return "", fmt.Errorf("its calculator: %w", inputfile.Cause(cmp.Or(err, ctx.Err())))
			} // one that cannot be read fails only the jobs that need it
		}
		_, _ = fmt.Fprintf(all, "%q", content) // a hash cannot fail
	}
	digest := hex.EncodeToString(all.Sum(nil)[:16])
	if key.Calculator.Command != nil {
		digest = fmt.Sprintf("%s%s_%.8x", nativePrefix, digest, sha256.Sum256([]byte(key.Name)))
	}
	return digest, key.CheckCalculator()
}

// CheckCalculator is [Key.Check] for the calculator's files.
func (k Key) CheckCalculator() error {
	if !slices.Equal(k.calculatorFiles, filesOf(k.Calculator)) {
		return fmt.Errorf("the calculator: %w", inputfile.ErrChanged)
	}
	return nil
}
