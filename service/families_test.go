//go:build linux

package service_test

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"testing"

	"github.com/consensys/gnark-crypto/ecc"
	"github.com/consensys/gnark/backend/plonk"

	"github.com/consensys/gnark/backend"
	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/solidity"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

func encode(t *testing.T, value io.WriterTo) []byte {
	var b bytes.Buffer
	must(value.WriteTo(&b))(t)
	return b.Bytes()
}

// addGnark adds the key "square", which has commitments.
func addGnark(t *testing.T, dir string) gnarktest.Setup {
	s := gnarktest.New(t, curve.BN254, new(gnarktest.Committed))
	write(t, dir, "square.r1cs", encode(t, s.System))
	write(t, dir, "square.vk", encode(t, s.VK))
	write(t, dir, "square.pk", encode(t, s.PK))
	return s
}

func proveGnark(c caller, s gnarktest.Setup, hash string, options ...backend.VerifierOption) {
	t, full := c.t, s.Witness(c.t, gnarktest.Root(7))
	job := c.await(c.submit(&api.SubmitRequest{Key: "square", HashToField: hash}, client.Bytes(encode(t, full))))
	proof := gnark.NewProof(s.VK.CurveID())
	must(proof.ReadFrom(bytes.NewReader(job.Proofs[0].Proof)))(t)
	assert.NoError(t, s.Verify(proof, full, options...))
	assert.True(t, job.Proofs[0].Verified)
	assert.Equal(t, encode(t, must(full.Public())(t)), job.Proofs[0].PublicWitness)
}

func bellmanFiles(t *testing.T, names ...string) []byte {
	for i, name := range names {
		names[i] = filepath.Join(fixture.Root(), "testdata", "bellman", "bits", name)
	}
	return read(t, names...)
}

// addBellman adds the key "bits", and returns its input.
func addBellman(t *testing.T, dir string) []byte {
	write(t, dir, "bits.density", bellmanFiles(t, "a_aux_density.bin", "b_input_density.bin", "b_aux_density.bin"))
	write(t, dir, "bits.params", bellmanFiles(t, "circuit.params"))
	return bellmanFiles(t, "inputs.bin", "aux_values.bin", "a.bin", "b.bin")
}

func proveBellman(c caller, keys string, input []byte) {
	t, proof := c.t, c.prove("bits", client.Bytes(input)).Proofs[0]
	assert.JSONEq(t, string(bellmanFiles(t, "public.json")), proof.PublicJson)
	vk := must(bellman.ReadVerifyingKey(filepath.Join(keys, "bits.params")))(t)
	public := must(circom.ReadPublic(write(t, t.TempDir(), "public.json", []byte(proof.PublicJson)), vk))(t)
	assert.NoError(t, bellman.Verify(vk, [][]curve.Scalar{public}, proof.Proof))
}

func TestFamilies(t *testing.T) {
	keys := keyDir(t)
	setup, assignment := addGnark(t, keys), addBellman(t, keys)
	write(t, keys, "native.zkey", read(t, fixture.Chain.Key()))
	script := write(t, t.TempDir(), "calculator", fmt.Appendf(nil, "#!/bin/sh\ngrep -q good \"$1\" && cp %q \"$2\"\n", fixture.Chain.Witness()))
	write(t, keys, "other.arkzkey", read(t, fixture.Multiplier.Key())) // files are known by their contents
	write(t, keys, "other.graph", read(t, fixture.Multiplier.Path("circuit.wasm")))
	write(t, keys, "idle.zkey", read(t, fixture.Linear.Key()))
	write(t, keys, "damaged.zkey", read(t, fixture.Multiplier.Key())[:1000])
	write(t, keys, "misfit.zkey", read(t, fixture.Nested.Key()))
	write(t, keys, "misfit.wasm", read(t, fixture.Multiplier.Path("circuit.wasm")))
	r := start(t, service.Options{Keys: keys, Calculators: map[string][]string{"native": {script, "<input>", "<output>"}, "idle": {"true", "<output>"}}})

	t.Run("circom, from a witness", func(t *testing.T) { assertDoubles(t, r.in(t).prove(product, doubling(21)), 21) })
	t.Run("circom, from JSON", func(t *testing.T) {
		assertDoubles(t, r.in(t).prove(product, client.Bytes([]byte("\ufeff {\"a\": 2, \"b\": 9}"))), 9)
	})
	t.Run("circom, through a native calculator", func(t *testing.T) {
		p := r.in(t).prove("native", client.Bytes([]byte(`{"good": 1}`))).Proofs[0]
		assert.NoError(t, circom.VerifyJSON(read(t, fixture.Chain.VerifyingKey()), read(t, fixture.Chain.Public()), []byte(p.ProofJson)))
	})
	t.Run("circom, under the extensions of arkworks and circom-witnesscalc", func(t *testing.T) {
		assertDoubles(t, r.in(t).prove("other", client.Bytes([]byte(`{"a": 2, "b": 5}`))), 5)
	})
	t.Run("partitions come back in order", func(t *testing.T) {
		assertDoubles(t, r.in(t).prove(product, doubling(3), doubling(1), doubling(2)), 3, 1, 2)
	})
	t.Run("gnark", func(t *testing.T) {
		proveGnark(r.in(t).caller, setup, "")
		proveGnark(r.in(t).caller, setup, "solidity", solidity.WithVerifierTargetSolidityVerifier(backend.GROTH16))
	})
	t.Run("gnark's PLONK, on the same device", func(t *testing.T) {
		s := gnarktest.NewPlonk(t, curve.BN254, new(gnarktest.Committed))
		for extension, value := range map[string]io.WriterTo{".r1cs": s.System, ".vk": s.VK, ".pk": s.PK} {
			write(t, keys, "sparse"+extension, encode(t, value))
		}
		c, full, proof := r.in(t), s.Witness(t, gnarktest.Root(7)), plonk.NewProof(ecc.BN254)
		made := c.prove("sparse", client.Bytes(encode(t, full))).Proofs[0]
		must(proof.ReadFrom(bytes.NewReader(made.Proof)))(t)
		assert.NoError(t, s.Verify(proof, full))
		request := &api.VerifyRequest{Key: "sparse", Proof: made.Proof, PublicWitness: made.PublicWitness}
		assert.True(t, must(c.Verify(t.Context(), request))(t).Valid)
		request.PublicWitness = encode(t, must(s.Witness(t, gnarktest.Root(8)).Public())(t))
		assert.False(t, must(c.Verify(t.Context(), request))(t).Valid)

		_, err := c.Prove(t.Context(), to("sparse"), client.Bytes(encode(t, s.Witness(t, &gnarktest.Square{X: 2, Y: 5}))))
		assertFailed(t, err, api.Reason_REASON_UNSATISFIED, "does not hold")
		eventually(t, "the status has PLONK's stages", func() bool {
			return slices.ContainsFunc(c.status().Workers[0].Stages, func(s *api.Stage) bool { return s.Name == "plonk/open" && s.Done == 1 })
		})
	})
	t.Run("bellman", func(t *testing.T) { proveBellman(r.in(t).caller, keys, assignment) })

	const secret = gnarktest.Secret
	spoilt := bytes.Clone(assignment)
	copy(spoilt[len(spoilt)-32:], bytes.Repeat([]byte{0xff}, 32))
	for name, c := range map[string]struct {
		key    string
		inputs [][]byte
		reason api.Reason
		text   string
	}{
		"a wrong witness":          {product, [][]byte{wtns(secret, 2, 3)}, api.Reason_REASON_UNSATISFIED, "does not satisfy"},
		"one wrong partition":      {product, [][]byte{wtns(1, 2, 2), wtns(secret, 2, 3)}, api.Reason_REASON_UNSATISFIED, "partition 1: "},
		"another circuit's":        {product, [][]byte{read(t, fixture.Chain.Witness())}, api.Reason_REASON_BAD_INPUT, "different circuits"},
		"a witness cut short":      {product, [][]byte{wtns(secret, 2, 3)[:150]}, api.Reason_REASON_BAD_INPUT, "cut short"},
		"a missing signal":         {product, [][]byte{fmt.Appendf(nil, `{"a": %d}`, secret)}, api.Reason_REASON_BAD_INPUT, "missing"},
		"a calculator that fails":  {"native", [][]byte{[]byte(`{}`)}, api.Reason_REASON_BAD_INPUT, "made no witness"},
		"an idle calculator":       {"idle", [][]byte{[]byte(`{}`)}, api.Reason_REASON_BAD_KEY, "calculator, or its output: no such file"},
		"a damaged key":            {"damaged", [][]byte{wtns(1, 2, 2)}, api.Reason_REASON_BAD_KEY, "damaged.zkey: "},
		"another key's calculator": {"misfit", [][]byte{[]byte(`{}`)}, api.Reason_REASON_BAD_KEY, "misfit.wasm: "},
		"a wrong gnark witness": {
			"square", [][]byte{encode(t, setup.Witness(t, &gnarktest.Square{X: secret, Y: 1}))}, api.Reason_REASON_UNSATISFIED, "does not hold",
		},
		"a .wtns for gnark":      {"square", [][]byte{wtns(secret, 2, 3)}, api.Reason_REASON_BAD_INPUT, "gnark witness"},
		"half a row for bellman": {"bits", [][]byte{assignment[:len(assignment)-32]}, api.Reason_REASON_BAD_INPUT, "a and b of up to 1024 rows"},
		"a value past the field": {"bits", [][]byte{spoilt}, api.Reason_REASON_BAD_INPUT, "outside the scalar field"},
	} {
		t.Run("fails with "+name, func(t *testing.T) {
			var inputs []client.Input
			for _, data := range c.inputs {
				inputs = append(inputs, client.Bytes(data))
			}
			_, err := r.Prove(t.Context(), to(c.key), inputs...)
			require.Error(t, err)
			assertFailed(t, err, c.reason, c.text)
			for _, private := range []string{fmt.Sprint(secret), r.options.Data, keys} {
				assert.NotContains(t, err.Error(), private)
			}
		})
	}

	t.Run("nothing is left of a witness", func(t *testing.T) {
		r.in(t).awaitNoInputs()
		assert.NotContains(t, r.log.String(), fmt.Sprint(secret))
		for name, data := range r.stored("") {
			assert.False(t, bytes.Contains(data, []byte(fmt.Sprint(secret))) || bytes.Contains(data, wtns(secret, 2, 3)[140:172]), name)
		}
	})
}

func TestOnCard(t *testing.T) {
	keys := keyDir(t)
	setup := addGnark(t, keys)
	config := pipelines.Config{
		Device: "cuda:0", Driver: cudatest.Driver(t, cudatest.Config{}),
		Resources: pipelines.Resources{VRAM: 2 * pipelines.GiB, VRAMMargin: pipelines.MiB},
	}
	r := start(t, service.Options{Keys: keys, Config: config, Preload: []string{"*"}})
	vram := func() (pool *api.Pool) {
		for _, p := range r.status().Workers[0].Pools {
			if p.Name == "vram" {
				pool = p
			}
		}
		return pool
	}
	assert.Positive(t, vram().GetSize())
	assertDoubles(t, r.prove(product, doubling(4), doubling(5)), 4, 5)

	config.Pipeline = "low-memory"
	require.NoError(t, r.service.Reload(config))
	proveGnark(r.caller, setup, "")
	_, metrics := fetch(t, r.service.URL()+"/metrics", "")
	assert.Regexp(t, `provegraph_gpu_busy_seconds_total\{device="cuda:0"\} [0-9.]*[1-9]`, metrics)
}

func TestTheDevicesWarningReachesTheLog(t *testing.T) {
	card := standin.New(t, standin.Config{Memory: 1 << 30})
	r := start(t, service.Options{Config: pipelines.Config{Device: "cuda", Driver: card.Path}})
	card.LimitLocking(1)
	assertDoubles(t, r.prove(product, doubling(4)), 4)
	assert.Regexp(t, "level=WARN .*could not be page-locked", r.log.String())
}
