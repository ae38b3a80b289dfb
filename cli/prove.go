package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/internal/family/circom"
	"github.com/provegraph/provegraph/stages"
)

func (a *app) proveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prove circuit.zkey witness.wtns proof.json public.json",
		Short: "Prove a witness, and write the proof and its public signals",
		Long: `Prove a witness, and write the proof and its public signals as snarkjs does.

If the graph starts with synthesize/exec, the second argument is that program's
input in place of a witness. Either may be a pipe. If it starts with a plug-in,
that stage gets the argument as it is, which need not name a file.`,
		Args: usageArgs,
	}
	start := a.addProving(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		ctx, p, err := start(circom.Family{}, args[0])
		if err != nil {
			return err
		}
		return p.run(ctx, job{input: args[1], proof: args[2], public: args[3]})
	}
	return cmd
}

// blameWitness names both files when a proof that does not verify is the only sign
// of a wrong witness, as it is with a key that has no C matrix.
func blameWitness(key []string, witness string, err error) error {
	if !errors.Is(err, stages.ErrUnsatisfied) || !errors.Is(err, groth16.ErrInvalidProof) {
		return err
	}
	blamed := fmt.Errorf("%s: %w of %s", witness, stages.ErrUnsatisfied, key[0])
	if errors.Is(err, blame.ErrUnconfirmed) {
		blamed = fmt.Errorf("%w, %w", blamed, blame.ErrUnconfirmed)
	}
	return exitError{blamed, exitInvalid}
}
