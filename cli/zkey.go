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

func newKey(ctx context.Context, r *ceremony.Runner, args []string) (string, error) {
	circuit, err := r.NewKey(ctx, args[0], args[1], args[2])
	return titled("Circuit hash", circuit), err
}

func (a *app) zkeyCommand() *cobra.Command {
	start := a.stepCommand("new [circuit.r1cs] [powersoftau.ptau] [circuit_0000.zkey]", "Start a circuit's ceremony from prepared powers",
		"Anyone can forge proofs for the key until it has a contribution. A run that is interrupted\ngoes on where it stopped.", newKey)
	contribute, beacon := a.contributeCommands(".zkey", (*ceremony.Runner).ContributeToKey)
	verify := a.verifyKeyCommand("verify")
	verify.AddCommand(a.verifyKeyCommand("r1cs"))
	verify.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && args[0] == "init" {
			return cobra.NoArgs(cmd, args)
		}
		return defaultArgs(cmd, args)
	}
	export := commandGroup("export", "Write what verifies a key's proofs",
		exportCommand("verificationkey [circuit_final.zkey] [verification_key.json]", "Write a key's verification key as JSON", a.exportVerifyingKey),
		exportCommand("solidityverifier [circuit_final.zkey] [verifier.sol]", "Write a contract that verifies a BN254 key's proofs", a.exportSolidity))
	return commandGroup("zkey", "Take a step of a ceremony's second phase, which makes one circuit's key", start, contribute, beacon, verify, export)
}

func (a *app) verifyKeyCommand(name string) *cobra.Command {
	return a.stepCommand(name+" [circuit.r1cs] [powersoftau.ptau] [circuit_final.zkey]",
		"Check a key against its circuit and its powers, and print the contributions' hashes",
		"It exits with 1 if the key is invalid, and names the section or the contribution. It trusts\nthe powers, so run `powersoftau verify` too.",
		func(ctx context.Context, r *ceremony.Runner, args []string) (string, error) {
			report, err := r.VerifyKey(ctx, args[0], args[1], args[2])
			if err != nil {
				return "", err
			}
			return a.verdict(args[2], "Circuit hash", report), nil
		})
}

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
