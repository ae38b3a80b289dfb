//go:build linux

package main

import (
	"bytes"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"testing"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr/fft"
	"github.com/consensys/gnark-crypto/ecc/bls12-381/kzg"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/pipelines"
)

func newSRS(t *testing.T, logSize int) *kzg.SRS {
	tau, err := new(fr.Element).SetRandom()
	require.NoError(t, err)
	srs, err := kzg.NewSRS(1<<logSize, tau.BigInt(new(big.Int)))
	require.NoError(t, err)
	return srs
}

// newBlob writes a blob, and returns its path and gnark-crypto's commitment to it.
func newBlob(t *testing.T, srs *kzg.SRS, value func(*fr.Element)) (string, kzg.Digest) {
	var data []byte
	p := make([]fr.Element, len(srs.Pk.G1))
	for i := range p {
		value(&p[i])
		data = append(data, p[i].Marshal()...)
	}
	path := filepath.Join(t.TempDir(), "blob")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	fft.NewDomain(uint64(len(p))).FFTInverse(p, fft.DIT) // from bit-reversed values to natural coefficients
	commitment, err := kzg.Commit(p, srs.Pk)
	require.NoError(t, err)
	return path, commitment
}

func random(e *fr.Element) { e.MustSetRandom() }

func load(t *testing.T, set ...string) pipelines.Config {
	config, err := pipelines.Load(pipelines.Sources{File: "provegraph.yaml", Set: set})
	require.NoError(t, err)
	return config
}

func TestCommitmentsAreThoseOfGnarkCrypto(t *testing.T) {
	for _, name := range []string{"cpu", "cuda"} {
		t.Run(name, func(t *testing.T) {
			config, logSize := load(t, "device="+name), blobLogSize
			if name == "cuda" {
				config.Driver = cudatest.Driver(t, cudatest.Config{Memory: 1 << 30})
				if !cudatest.OnCard() {
					logSize = 6 // the stand-in is slow
				}
			}
			srs := newSRS(t, logSize)
			var paths []string
			var want []kzg.Digest
			for _, value := range []func(*fr.Element){random, random, func(*fr.Element) {}, func(e *fr.Element) { e.SetInt64(-1) }} {
				path, commitment := newBlob(t, srs, value)
				paths, want = append(paths, path), append(want, commitment)
			}
			spans := tracetest.NewSpanRecorder()
			tracer := pipelines.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
			got, err := commitAll(t.Context(), config, srs, logSize, paths, tracer)
			require.NoError(t, err)
			assert.Equal(t, want, got)

			counts := map[string]int{}
			for _, span := range spans.Ended() {
				counts[span.Name()]++
			}
			assert.Equal(t, len(paths), counts["commit"])
			if name == "cuda" {
				assert.Equal(t, len(paths), counts["inverse NTT"], "spans with the card's times")
			}
		})
	}
}

func TestTheCommandPrintsEachCommitment(t *testing.T) {
	t.Setenv("PROVEGRAPH_DEVICE", "cpu")
	srs, srsPath := newSRS(t, blobLogSize), filepath.Join(t.TempDir(), "srs.bin")
	var file, out bytes.Buffer
	_, err := srs.WriteTo(&file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(srsPath, file.Bytes(), 0o600))
	path, commitment := newBlob(t, srs, random)
	require.NoError(t, run(t.Context(), &out, "provegraph.yaml", srsPath, []string{path}))
	assert.Equal(t, fmt.Sprintf("%x  %s\n", commitment.Bytes(), path), out.String())
}

func TestBadInputIsNamed(t *testing.T) {
	srs, path := newSRS(t, 1), filepath.Join(t.TempDir(), "blob")
	for want, data := range map[string][]byte{
		"has 3 bytes, and a blob of 2 values has 64": {1, 2, 3},
		"value 1 is outside the scalar field":        append(make([]byte, 32), fr.Modulus().Bytes()...),
	} {
		require.NoError(t, os.WriteFile(path, data, 0o600))
		_, err := commitAll(t.Context(), load(t, "device=cpu"), srs, 1, []string{path})
		assert.ErrorContains(t, err, want)
	}
	_, err := commitAll(t.Context(), load(t, "device=cpu"), srs, 2, []string{path})
	assert.ErrorContains(t, err, "too few for blobs of 2^2")
	_, err = commitAll(t.Context(), load(t, "device=cpu", "stages.commit.after=[upload]"), srs, 1, []string{path})
	assert.ErrorContains(t, err, "stages.commit.after")
}
