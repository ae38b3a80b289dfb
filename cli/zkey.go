package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/ceremony"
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
