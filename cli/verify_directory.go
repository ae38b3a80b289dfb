package cli

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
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
		if p.err != nil {
			continue
		}
		var claim groth16.Claim
		if claim, p.err = circom.ReadClaim(vk, p.public, p.proof); p.err == nil {
			claims, read = append(claims, claim), append(read, p)
		}
	}
	for i, err := range groth16.VerifyAll(vk, claims) {
		read[i].err = err
	}
}
