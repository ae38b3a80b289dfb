package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// savedProof is the pair of files of one proof, and what is wrong with them.
type savedProof struct {
	proof, public string
	err           error
}

func (a *app) verifyDirectory(ctx context.Context, vk *groth16.VerifyingKey, dir string) error {
	const largestGroup = 128 // a larger one saves little more, and takes longer to search for a bad proof
	proofs, err := findProofs(dir)
	if err != nil {
		return badInput(err)
	}
	groups := slices.Collect(slices.Chunk(proofs, min(len(proofs)/runtime.GOMAXPROCS(0)+1, largestGroup)))
	iter.ForEach(groups, func(group *[]savedProof) {
		if ctx.Err() == nil {
			verifyTogether(vk, *group)
		}
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var failed, worst int
	for _, p := range proofs {
		if p.err != nil {
			code, message := explain(ctx, p.err)
			failed, worst = failed+1, max(worst, code)
			a.say("%s", job{input: p.proof}.about(message))
		}
	}
	if failed > 0 {
		return exitError{fmt.Errorf("%d of %d proofs failed", failed, len(proofs)), worst}
	}
	_, err = fmt.Fprintf(a.stdout, "OK: %d of %[1]d proofs are valid\n", len(proofs))
	return err
}

func verifyTogether(vk *groth16.VerifyingKey, proofs []savedProof) {
	var claims []groth16.Claim
	var read []*savedProof
	for i := range proofs {
		p := &proofs[i]
		var claim groth16.Claim
		if claim, p.err = circom.ReadClaim(vk, p.public, p.proof); p.err == nil {
			claims, read = append(claims, claim), append(read, p)
		}
	}
	for i, err := range groth16.VerifyAll(vk, claims) {
		read[i].err = err
	}
}

// findProofs pairs the JSON files whose names differ only in the words "proof" and "public". A file
// of either name without its partner is listed too, as is a proof of any other name: each must then
// hold both parts, or fail.
func findProofs(dir string) (proofs []savedProof, err error) {
	exists := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	err = filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", path, inputfile.Cause(err))
		}
		if entry.IsDir() || entry.Name()[0] == '.' || !strings.EqualFold(filepath.Ext(path), ".json") {
			return nil
		}
		switch public, proof := renamed(path, "proof", "public"), renamed(path, "public", "proof"); {
		case strings.HasSuffix(path, publicSuffix) && exists(proof):
		case public != path && (exists(public) || strings.HasSuffix(path, proofSuffix) && !holdsSignals(path)):
			proofs = append(proofs, savedProof{proof: path, public: public})
		case proof != path && exists(proof):
		case strings.HasSuffix(path, publicSuffix):
			proofs = append(proofs, savedProof{proof: proof, public: path})
		case holdsProof(path) || entry.Name() == "proof.json":
			proofs = append(proofs, savedProof{proof: path, public: path})
		}
		return nil
	})
	if err == nil && len(proofs) == 0 {
		err = errors.New(dir + ": it has no proofs, such as NAME.proof.json beside NAME.public.json")
	}
	return proofs, err
}

// renamed replaces the last occurrence of a word in a file's name.
func renamed(path, from, to string) string {
	dir, name := filepath.Split(path)
	if at := strings.LastIndex(name, from); at >= 0 {
		return dir + name[:at] + to + name[at+len(from):]
	}
	return path
}

func holdsProof(path string) bool {
	file, _ := peek(path) // a file that cannot be read is not known to be one
	return inputfile.Describe(file.Head) == inputfile.Proof
}

func holdsSignals(path string) bool {
	_, _, err := circom.ReadStatement(path, path)
	return err == nil
}
