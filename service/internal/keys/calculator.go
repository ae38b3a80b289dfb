package keys

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines/family"
)

// nativePrefix starts the digest of a native calculator, and of no other.
const nativePrefix = "native"

// IsNative reports whether a calculator's digest is that of a program.
func IsNative(digest string) bool { return strings.HasPrefix(digest, nativePrefix) }

// calculatorFile is a word of a calculator's command. info is nil unless it names a file.
type calculatorFile struct {
	word string
	info fs.FileInfo
}

func (f calculatorFile) same(other calculatorFile) bool {
	return f.word == other.word && (f.info == nil) == (other.info == nil) && (f.info == nil || same(f.info, other.info))
}

// filesOf returns all that decides what a calculator computes.
func filesOf(c family.Calculator) (files []calculatorFile) {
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
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
			files = append(files, calculatorFile{word, info})
		} else if i < len(c.Command) {
			files = append(files, calculatorFile{word: word})
		}
	}
	return files
}

// calculatorDigest hashes the contents of the calculator's files, and its other arguments, so it
// is the same wherever those files lie.
func calculatorDigest(ctx context.Context, key Key) (string, error) {
	if !key.Calculator.Exists() {
		return "", nil
	}
	all := sha256.New()
	for _, f := range key.calculatorFiles {
		content := []byte(f.word)
		if f.info != nil {
			var err error
			if content, err = hashPieces(ctx, f.word, f.info.Size()); inputfile.IsShortage(err) || ctx.Err() != nil {
				return "", fmt.Errorf("its calculator: %w", inputfile.Cause(cmp.Or(err, ctx.Err())))
			} // one that cannot be read fails only the jobs that need it
		}
		_, _ = fmt.Fprintf(all, "%q", content) // a hash cannot fail
	}
	digest := hex.EncodeToString(all.Sum(nil)[:16])
	if key.Calculator.Command != nil {
		digest = nativePrefix + digest
	}
	return digest, key.CheckCalculator()
}

// CheckCalculator is [Key.Check] for the calculator's files.
func (k Key) CheckCalculator() error {
	if !slices.EqualFunc(k.calculatorFiles, filesOf(k.Calculator), calculatorFile.same) {
		return fmt.Errorf("the calculator: %w", inputfile.ErrChanged)
	}
	return nil
}
