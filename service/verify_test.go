package service_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

func TestVerify(t *testing.T) {
	keys := keyDir(t)
	setup := addGnark(t, keys)
	r := start(t, service.Options{Keys: keys})
	circom := r.prove(product, client.Bytes([]byte("[1, 6, 2, 3]"))).Proofs[0]
	gnark := r.prove("square", client.Bytes(encode(t, setup.Witness(t, gnarktest.Root(7))))).Proofs[0]
	otherPublic := encode(t, must(setup.Witness(t, gnarktest.Root(8)).Public())(t))
	vk := string(read(t, fixture.Multiplier.VerifyingKey()))

	for request, want := range map[*api.VerifyRequest]bool{
		{Key: product, ProofJson: circom.ProofJson, PublicJson: circom.PublicJson}:            true,
		{Key: product, ProofJson: circom.ProofJson, PublicJson: `["7"]`}:                      false,
		{VerificationKeyJson: vk, ProofJson: circom.ProofJson, PublicJson: circom.PublicJson}: true,
		{VerificationKeyJson: vk, ProofJson: circom.ProofJson, PublicJson: `["-6"]`}:          false,
		{Key: product, ProofJson: circom.ProofJson, PublicJson: `[]`}:                         false,
		{Key: "square", Proof: gnark.Proof, PublicWitness: gnark.PublicWitness}:               true,
		{Key: "square", Proof: gnark.Proof, PublicWitness: otherPublic}:                       false,
	} {
		response := must(r.Verify(t.Context(), request))(t)
		assert.Equal(t, want, response.Valid)
		assert.Equal(t, want, response.Message == "")
	}
	for request, code := range map[*api.VerifyRequest]connect.Code{
		{}: connect.CodeInvalidArgument,
		{Key: product, ProofJson: "{}", PublicJson: circom.PublicJson}:              connect.CodeInvalidArgument,
		{Key: "square", Proof: gnark.Proof[:9], PublicWitness: gnark.PublicWitness}: connect.CodeInvalidArgument,
		{Key: product, ProofJson: circom.ProofJson, PublicJson: `[6, 6]`}:           connect.CodeInvalidArgument,
		{Key: "absent"}: connect.CodeNotFound,
	} {
		_, err := r.Verify(t.Context(), request)
		assertCode(t, err, code, "")
	}

	_, answer := fetch(t, r.service.URL()+"/provegraph.v1.ProverService/Verify",
		fmt.Sprintf(`{"verificationKeyJson": %s, "proof_json": %s, "publicJson": [6]}`, vk, circom.ProofJson))
	assert.JSONEq(t, `{"valid": true}`, answer)

	write(t, keys, product+".zkey", read(t, fixture.Nested.Key()))
	replaced := &api.VerifyRequest{Key: product, ProofJson: string(read(t, fixture.Nested.Proof())), PublicJson: string(read(t, fixture.Nested.Public()))}
	assert.True(t, must(r.Verify(t.Context(), replaced))(t).Valid)
}

func TestARequestMayHaveAnObjectAndADuration(t *testing.T) {
	keys := keyDir(t)
	write(t, keys, product+".wasm", read(t, fixture.Multiplier.Path("circuit.wasm")))
	r, large := start(t, service.Options{Keys: keys}), new(big.Int).Exp(big.NewInt(3), big.NewInt(100), nil)
	_, answer := fetch(t, r.service.URL()+api.ProverServiceProveProcedure,
		fmt.Sprintf(`{"key": "product", "deadline": "1h30m", "inputs": [{"json": {"a": %v, "b": 1}}]}`, large))
	var response api.JobResponse
	require.NoError(t, protojson.Unmarshal([]byte(answer), &response), answer)
	assert.JSONEq(t, string(must(json.Marshal([]string{large.String()}))(t)), response.Job.Proofs[0].PublicJson)
	assert.WithinDuration(t, response.Job.Submitted.AsTime().Add(90*time.Minute), response.Job.Deadline.AsTime(), time.Minute)
}
