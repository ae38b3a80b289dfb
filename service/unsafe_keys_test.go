package service_test

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnark/files"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
)

func TestADevelopmentKeySaysSo(t *testing.T) {
	keys := keyDir(t)
	var file bytes.Buffer
	require.NoError(t, circom.WriteKey(&file, must(circom.Setup(must(circom.ReadR1CS(fixture.Multiplier.R1CS()))(t)))(t)))
	write(t, keys, "dev.zkey", file.Bytes())
	for name, system := range map[string]io.WriterTo{
		"groth16": gnarktest.New(t, curve.BN254, new(gnarktest.Square)).System, "plonk": gnarktest.NewPlonk(t, curve.BN254, new(gnarktest.Square)).System,
	} {
		save := func(extension string, from io.WriterTo) {
			var data bytes.Buffer
			must(from.WriteTo(&data))(t)
			write(t, keys, name+extension, data.Bytes())
		}
		save(".r1cs", system)
		made := must(files.SetUp(filepath.Join(keys, name+".r1cs"), gnarkview.Raw))(t)
		save(".vk", made.Verifying)
		write(t, keys, name+".pk", nil) // it is not opened
	}
	r := start(t, service.Options{Keys: keys})
	assert.True(t, r.key("groth16").Development)
	assert.True(t, r.key("plonk").Development)
	r.prove(product, doubling(1))
	r.prove("dev", doubling(1), doubling(2))
	assert.Equal(t, 1, strings.Count(r.log.String(), "for development only"))
	assert.True(t, r.key("dev").Development)
	assert.False(t, r.key(product).Development)
}

func TestAForgeableKeyIsRefused(t *testing.T) {
	const variable = "PROVEGRAPH_TEST_ALLOW_FORGEABLE_KEY"
	keys := t.TempDir()
	path := write(t, keys, "new.zkey", read(t, fixture.Root()+"/testdata/circom/uncontributed.zkey"))
	key := must(circom.OpenKey(path))(t)
	var vk bytes.Buffer
	require.NoError(t, circom.WriteVerifyingKey(&vk, key.VerifyingKey))
	require.NoError(t, key.Close())
	r, ask := start(t, service.Options{Keys: keys}), overStdio(t)
	prove := map[string]any{"id": 1, "method": "prove", "key": path, "path": fixture.Multiplier.Witness()}

	_, err := r.Await(t.Context(), r.submit(to("new"), doubling(1)))
	assertFailed(t, err, api.Reason_REASON_BAD_KEY, variable)
	assert.Contains(t, ask(prove)["message"], variable)

	t.Setenv(variable, "1")
	prove["id"] = 3
	assert.Empty(t, ask(prove)["message"])
	proof := start(t, service.Options{Keys: keys}).prove("new", doubling(1)).Proofs[0]
	verify := map[string]any{"id": 2, "method": "verify", "verificationKeyJson": vk.String(), "proofJson": proof.ProofJson, "publicJson": proof.PublicJson}
	assert.Equal(t, true, ask(verify)["valid"])

	t.Setenv(variable, "")
	verify["id"] = 4
	assert.Contains(t, ask(verify)["message"], variable)
	for _, request := range []*api.VerifyRequest{{Key: "new"}, {VerificationKeyJson: vk.String()}} {
		request.ProofJson, request.PublicJson = proof.ProofJson, proof.PublicJson
		_, err := r.Verify(t.Context(), request)
		assertCode(t, err, connect.CodeInvalidArgument, variable)
	}
}

func TestVerifyingSaysThatAKeyIsForDevelopment(t *testing.T) {
	log, before := new(logBuffer), slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
	defer slog.SetDefault(before)
	keys := t.TempDir()
	r, ask := start(t, service.Options{Keys: keys}), overStdio(t)
	for way, verify := range map[string]func(name, vk string, p *api.Proof) bool{
		"stdio": func(_, vk string, p *api.Proof) bool {
			return ask(map[string]any{"id": 1, "method": "verify", "verificationKeyJson": vk, "proofJson": p.ProofJson, "publicJson": p.PublicJson})["valid"] == true
		},
		"json": func(_, vk string, p *api.Proof) bool {
			return must(r.Verify(t.Context(), &api.VerifyRequest{VerificationKeyJson: vk, ProofJson: p.ProofJson, PublicJson: p.PublicJson}))(t).Valid
		},
		"name": func(name, _ string, p *api.Proof) bool {
			return must(r.Verify(t.Context(), &api.VerifyRequest{Key: name, ProofJson: p.ProofJson, PublicJson: p.PublicJson}))(t).Valid
		},
	} {
		var file, vk bytes.Buffer
		key := must(circom.Setup(must(circom.ReadR1CS(fixture.Multiplier.R1CS()))(t)))(t)
		require.NoError(t, errors.Join(circom.WriteKey(&file, key), circom.WriteVerifyingKey(&vk, key.VerifyingKey)))
		write(t, keys, way+".zkey", file.Bytes())
		proof, start := r.prove(way, doubling(1)).Proofs[0], len(log.String())
		for range 2 {
			assert.True(t, verify(way, vk.String(), proof), way)
		}
		assert.Equal(t, 1, strings.Count(log.String()[start:], "for development only"), way)
	}
}
