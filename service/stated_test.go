//go:build linux

package service_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
)

// stated is a file's digest as the manual defines it.
func stated(file []byte) (digest string) {
	for piece := range slices.Chunk(file, 16<<20) {
		digest += fmt.Sprintf("%x", sha256.Sum256(piece))
	}
	return digest
}

func TestACallersFilesMustBeTheServices(t *testing.T) {
	key, wasm := read(t, fixture.Multiplier.Key()), read(t, fixture.Multiplier.Path("circuit.wasm"))
	otherKey, otherWasm := stated(read(t, fixture.Chain.Key())), stated(read(t, fixture.Chain.Path("circuit.wasm")))
	keys, large := keyDir(t), padded(key, 17<<20)
	for name, data := range map[string][]byte{"large.zkey": large, "native.zkey": key, "native.wasm": wasm, "bare.zkey": key} {
		write(t, keys, name, data)
	}
	program := []string{"cp", write(t, t.TempDir(), "witness", wtns(2, 3, 6)), "<output>"}
	r := start(t, service.Options{Keys: keys, Calculators: map[string][]string{"native": program, "bare": program}})

	for request, refusal := range map[*api.SubmitRequest]string{
		{Key: product, KeySha256: stated(key), CalculatorSha256: stated(wasm)}: "",
		{Key: product, KeySha256: strings.ToUpper(stated(key))}:                "",
		{Key: "native", CalculatorSha256: stated(wasm)}:                        "",
		{Key: product, KeySha256: otherKey}:                                    "the keys differ",
		{Key: "large", KeySha256: stated(large)[:64]}:                          "the keys differ",
		{Key: product, KeySha256: stated(key), CalculatorSha256: otherWasm}:    "the calculators differ",
		{Key: "native", CalculatorSha256: otherWasm}:                           "the calculators differ",
		{Key: "bare", CalculatorSha256: stated(wasm)}:                          "the calculators differ",
	} {
		if job, err := r.Prove(t.Context(), request, someJSON); refusal != "" {
			assertCode(t, err, connect.CodeFailedPrecondition, refusal)
		} else {
			assertDoubles(t, must(job, err)(t), 3)
		}
	}
	job := r.await(r.submit(&api.SubmitRequest{Key: "large", KeySha256: stated(large), CalculatorSha256: otherWasm}, doubling(4)))
	assertDoubles(t, job, 4)
	_, err := r.Submit(t.Context(), &api.SubmitRequest{Key: product, KeySha256: "abcd"}, someJSON)
	assertCode(t, err, connect.CodeInvalidArgument, "key_sha256")

	check := &api.VerifyRequest{Key: product, KeySha256: stated(key), ProofJson: job.Proofs[0].ProofJson, PublicJson: job.Proofs[0].PublicJson}
	assert.True(t, must(r.Verify(t.Context(), check))(t).Valid)
	check.KeySha256 = otherKey
	_, err = r.Verify(t.Context(), check)
	assertCode(t, err, connect.CodeFailedPrecondition, "the keys differ")
	r.awaitNoInputs()
}
