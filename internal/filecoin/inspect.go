package filecoin

import (
	"cmp"
	"context"

	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// Inspect knows bellman's files, which have no magic, by their first point.
func (Family) Inspect(ctx context.Context, file family.File) (*family.Description, error) {
	if len(file.Head) < bellman.ProofSize {
		return nil, nil
	}
	if _, err := bellman.ParseProofs(file.Head[:bellman.ProofSize]); err == nil {
		return inspectProof(file)
	}
	vk, err := bellman.ReadVerifyingKey(file.Path)
	if err != nil {
		return nil, nil
	}
	if file.Size == bellman.VerifyingKeySize(vk) {
		return family.DescribeVerifyingKey("bellman verifying key", vk), nil
	}
	params, err := bellman.OpenParams(file.Path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = params.Close() }()
	// Which variables have points is the circuit's to say; memory depends only on how many.
	n := params.Counts()
	bInputs := min(n.B, n.Inputs)
	key, err := params.Key(bellman.Density{
		AAux: firstBits(n.A-n.Inputs, n.Aux), BInput: firstBits(bInputs, n.Inputs), BAux: firstBits(n.B-bInputs, n.Aux),
	})
	if err != nil {
		return nil, err
	}
	return family.DescribeKey(ctx, file, "bellman proving key", key, nil)
}

func inspectProof(file family.File) (*family.Description, error) {
	data, err := inputfile.ReadAll(file.Path)
	proofs, damage := bellman.ParseProofs(data)
	if err := cmp.Or(err, damage); err != nil {
		return nil, binfile.Blame(file.Path, err)
	}
	return family.Describe("bellman proof", bellman.Curve).Count("partitions", len(proofs)), nil
}

// firstBits returns a bit for each of total variables, of which the first n are set.
func firstBits(n, total int) []uint64 {
	words := make([]uint64, (total+63)/64)
	for i := range min(n, total) {
		words[i/64] |= 1 << (i % 64)
	}
	return words
}
