package cli

import (
	"context"
	"encoding/binary"
	"os"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
)

// inspectBellman knows its files, which have no magic, by their first point.
func inspectBellman(_ context.Context, file inspected) (*description, error) {
	if len(file.head) < bellman.ProofSize {
		return nil, nil
	}
	if _, err := bellman.ParseProofs(file.head[:bellman.ProofSize]); err == nil {
		return inspectBellmanProof(file)
	}
	vk, err := bellman.ReadVerifyingKey(file.path)
	if err != nil {
		return nil, nil
	}
	g1, g2 := bellman.Curve.PointSize(groth16.G1), bellman.Curve.PointSize(groth16.G2)
	if file.size == int64(3*g1+3*g2+binary.Size(uint32(0))+len(vk.IC.Data)) {
		return describeVerifyingKey("bellman verifying key", vk), nil
	}
	params, err := bellman.OpenParams(file.path)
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
	return describeKey("bellman proving key", key)
}

func inspectBellmanProof(file inspected) (*description, error) {
	data, err := os.ReadFile(file.path)
	if err != nil {
		return nil, badInput(err)
	}
	proofs, err := bellman.ParseProofs(data)
	if err != nil {
		return nil, &groth16.InputError{Path: file.path, Err: err}
	}
	return describedAs("bellman proof").curve(bellman.Curve).count("partitions", len(proofs)), nil
}

// firstBits returns a bit for each of total variables, of which the first n are set.
func firstBits(n, total int) []uint64 {
	words := make([]uint64, (total+63)/64)
	for i := range min(n, total) {
		words[i/64] |= 1 << (i % 64)
	}
	return words
}
