// Command kzg computes KZG commitments to blobs on BLS12-381, on a card or on the CPU.
// It shows a graph that is not Groth16, built on package device and configured from YAML.
//
//	go run . provegraph.yaml srs.bin blob...
//
// srs.bin is a structured reference string as gnark-crypto's kzg.SRS writes it. A blob
// has 4,096 field elements. The program prints each commitment, compressed, in hex.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/kzg"

	"github.com/provegraph/provegraph/pipelines"
)

const blobLogSize = 12

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: kzg provegraph.yaml srs.bin blob...")
	}
	if err := run(context.Background(), os.Stdout, os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, configPath, srsPath string, blobPaths []string) error {
	config, err := pipelines.Load(pipelines.Sources{File: configPath, Environ: os.Environ()})
	if err != nil {
		return err
	}
	data, err := os.ReadFile(srsPath)
	if err != nil {
		return err
	}
	var srs kzg.SRS
	if _, err := srs.ReadFrom(bytes.NewReader(data)); err != nil {
		return fmt.Errorf("%s: %w", srsPath, err)
	}
	commitments, err := commitAll(ctx, config, &srs, blobLogSize, blobPaths)
	if err != nil {
		return err
	}
	for i, commitment := range commitments {
		if _, err := fmt.Fprintf(out, "%x  %s\n", commitment.Bytes(), blobPaths[i]); err != nil {
			return err
		}
	}
	return nil
}

// commitAll sends the blobs through the graph as one job, in which they overlap.
func commitAll(
	ctx context.Context, config pipelines.Config, srs *kzg.SRS, logSize int, paths []string, options ...pipelines.Option,
) (_ []kzg.Digest, err error) {
	registry, err := newRegistry()
	if err != nil {
		return nil, err
	}
	runner, err := pipelines.NewRunner[blob, kzg.Digest](config, append(options, pipelines.WithRegistry(registry))...)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, runner.Close()) }()

	s, err := loadSetup(ctx, runner.Device(), srs, logSize)
	if err != nil {
		return nil, err
	}
	blobs := make([]blob, len(paths))
	for i, path := range paths {
		blobs[i] = blob{s, path}
	}
	return runner.SubmitAll(ctx, blobs)
}
