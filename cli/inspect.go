package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// An inspector describes the files of one family, and returns nil for any other.
type inspector func(ctx context.Context, file inspected) (*description, error)

// inspectors are tried in order, so families whose files have no magic come last.
func inspectors() []inspector { return []inspector{inspectCircom, inspectGnark, inspectBellman} }

// inspected is a regular file, which an inspector may open as often as it likes.
type inspected struct {
	path string
	size int64
	head []byte // its first bytes
}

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
	export := cmd.Flags().String("export-vk", "", "write a key's verification key to this `file`, as snarkjs's JSON, and print nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, path := cmd.Context(), args[0]
		if *export != "" {
			if err := atomicfile.Check([]string{*export}, path); err != nil {
				return badInput(err)
			}
		}
		d, err := inspectAny(ctx, path)
		switch {
		case err != nil:
			return err
		case *export == "":
			return d.write(a.stdout, *format)
		case d.verifyingKey == nil:
			return badInput(fmt.Errorf("%s: it holds no verification key: it is a %s", path, d.facts[0].text))
		}
		return atomicfile.Write(ctx, atomicfile.File{Path: *export, Write: func(w io.Writer) error { return circom.WriteVerifyingKey(w, d.verifyingKey) }})
	}
	return cmd
}

func inspect(ctx context.Context, path string) (*description, error) {
	file, err := peek(path)
	if err != nil {
		return nil, &groth16.InputError{Path: path, Err: err}
	}
	for _, family := range inspectors() {
		d, err := family(ctx, file)
		if err != nil {
			return nil, err
		}
		if d != nil {
			return d.bytes("size", "size", file.size), nil
		}
	}
	return nil, &groth16.InputError{Path: path, Err: inputfile.WrongKind(file.head, "a key, circuit, witness or proof of a known family")}
}

func peek(path string) (inspected, error) {
	f, size, err := inputfile.Open(path)
	if err != nil {
		return inspected{}, err
	}
	defer func() { _ = f.Close() }()
	if size < 0 {
		return inspected{}, errors.New("it is a device, not a file or a pipe")
	}
	head, err := io.ReadAll(io.LimitReader(f, inputfile.HeadSize))
	return inspected{path, size, head}, inputfile.Cause(err)
}
