package cli

import (
	"bytes"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/ceremony"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
)

func exportCommand(use, short string, export func(ctx context.Context, key, out string) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: defaultArgs, RunE: func(cmd *cobra.Command, args []string) error {
		args = withDefaults(cmd, args)
		return export(cmd.Context(), args[0], args[1])
	}}
	addVerbose(cmd)
	addForce(cmd)
	return cmd
}

// describeKey describes a file that holds a verification key.
func describeKey(ctx context.Context, path string) (*family.Description, error) {
	silenceGnark()
	d, err := inspectAny(ctx, path, nil)
	if err == nil && d.VerifyingKey == nil {
		err = badInput(fmt.Errorf("%s: it holds no verification key: it is a %s", path, d.Kind))
	}
	return d, err
}

func (a *app) exportVerifyingKey(ctx context.Context, path, out string) error {
	d, err := describeKey(ctx, path)
	if err != nil {
		return err
	}
	vk, _ := circom.ParseVerifyingKey(d.VerifyingKey) // nil matches no file
	if err := a.checkOutputs(ctx, []output{{out, sameKey("the same verification key", vk)}}, path); err != nil {
		return err
	}
	a.warnOfKey(d.Warning)
	return atomicfile.Write(ctx, atomicfile.Bytes(out, d.VerifyingKey))
}

func (a *app) exportSolidity(ctx context.Context, path, out string) error {
	d, err := describeKey(ctx, path)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	vk, err := circom.ParseVerifyingKey(d.VerifyingKey)
	if err == nil {
		err = ceremony.WriteSolidityVerifier(&text, vk)
	}
	if err != nil {
		return &groth16.InputError{Path: path, Err: err}
	}
	// Any other contract may have been edited, or be the only record of one that is deployed.
	same := fileKind{"the same contract", func(_ context.Context, f family.File) bool {
		old, _ := inputfile.ReadSmall(f.Path, 1<<30) // a file that cannot be read differs
		return bytes.Equal(old, text.Bytes())
	}}
	if err := a.checkOutputs(ctx, []output{{out, same}}, path); err != nil {
		return err
	}
	a.warnOfKey(d.Warning)
	return atomicfile.Write(ctx, atomicfile.Bytes(out, text.Bytes()))
}
