package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/cache"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/family/circom"
	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/gnark/files"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages/calculator"
)

func (a *app) inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Describe a key, circuit, witness or proof, and the memory that a key needs",
		Long: `Describe a key, circuit, calculator, witness or proof of circom, gnark or bellman.

For a proving key it gives the memory of one proof at a time, and the key's plan under
the settings, with the reason for each fast path that is off. That takes no card, so
--device cuda gives a card's plan on any machine. It prints no signal's value.`,
		Args: usageArgs,
	}
	format := addFormat(cmd, "text", "json")
	export := addOutput(cmd, "export-vk", "", "write a key's verification key to this `file`, as snarkjs's JSON, and print nothing")
	return withSettings(cmd, func(ctx context.Context, config pipelines.Config, args []string) error {
		if *export != "" {
			return a.exportVerifyingKey(ctx, args[0], *export)
		}
		silenceGnark()
		d, err := inspectAny(ctx, args[0], &config)
		if err != nil {
			return err
		}
		return writeDescription(a.stdout, d, *format)
	})
}

func inspect(ctx context.Context, path string, config *pipelines.Config) (*family.Description, error) {
	file, err := peek(path)
	if err != nil {
		return nil, err
	}
	file.Config = config
	var bellman family.Family = filecoin.Family{}
	if c, ok := filecoinCircuitOf(path); ok {
		bellman = filecoin.FamilyOf(c)
	}
	// The families whose files have no magic come last.
	for _, f := range []family.Family{circom.Family{Calculator: calculator.Options{CacheDir: cache.Dir()}}, files.Family{}, bellman} {
		d, err := f.Inspect(ctx, file)
		if err != nil {
			return nil, err
		}
		if d != nil {
			return d.Bytes("size", "size", file.Size), nil
		}
	}
	return nil, &groth16.InputError{Path: path, Err: inputfile.WrongKind(file.Head, "a key, circuit, witness or proof of a known family")}
}

func peek(path string) (family.File, error) {
	return binfile.Stream(path, func(r io.Reader, size int64) (family.File, error) {
		if size < 0 {
			return family.File{}, errors.New("it is a device, not a file or a pipe")
		}
		head, err := io.ReadAll(io.LimitReader(r, inputfile.HeadSize))
		return family.File{Path: path, Size: size, Head: head}, err
	})
}
