package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/circom"
	"github.com/provegraph/provegraph/filecoin"
	"github.com/provegraph/provegraph/gnark/files"
	"github.com/provegraph/provegraph/groth16"
	circomfile "github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines/family"
	"github.com/provegraph/provegraph/stages/calculator"
)

func (a *app) inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Describe a key, circuit, witness or proof, and the memory that a key needs",
		Long: `Describe a key, circuit, calculator, witness or proof of circom, gnark or bellman.

For a proving key it gives the memory of one proof at a time, which takes no card
to work out. It prints no signal's value.`,
		Args: usageArgs,
	}
	format := addFormat(cmd, "text", "json")
	export := addOutput(cmd, "export-vk", "", "write a key's verification key to this `file`, as snarkjs's JSON, and print nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		silenceGnark()
		ctx, path := cmd.Context(), args[0]
		d, err := inspectAny(ctx, path)
		switch {
		case err != nil:
			return err
		case *export == "":
			return writeDescription(a.stdout, d, *format)
		case d.VerifyingKey == nil:
			return badInput(fmt.Errorf("%s: it holds no verification key: it is a %s", path, d.Kind))
		}
		if err := a.checkOutputs(ctx, []output{{*export, sameKey("the same verification key", d.VerifyingKey)}}, path); err != nil {
			return err
		}
		a.warnOfKey(d.VerifyingKey.Warning())
		return atomicfile.Write(ctx, atomicfile.File{Path: *export, Write: func(w io.Writer) error { return circomfile.WriteVerifyingKey(w, d.VerifyingKey) }})
	}
	return cmd
}

func inspect(ctx context.Context, path string) (*family.Description, error) {
	file, err := peek(path)
	if err != nil {
		return nil, &groth16.InputError{Path: path, Err: err}
	}
	// The families whose files have no magic come last.
	for _, f := range []family.Family{circom.Family{Calculator: calculator.Options{CacheDir: calculatorCache()}}, files.Family{}, filecoin.Family{}} {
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
	f, size, err := inputfile.Open(path)
	if err != nil {
		return family.File{}, err
	}
	defer func() { _ = f.Close() }()
	if size < 0 {
		return family.File{}, errors.New("it is a device, not a file or a pipe")
	}
	head, err := io.ReadAll(io.LimitReader(f, inputfile.HeadSize))
	return family.File{Path: path, Size: size, Head: head}, inputfile.Cause(err)
}
