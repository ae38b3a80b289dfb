package cli

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/consensys/gnark/logger"
	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/files"
)

// silenceGnark keeps gnark's log, which goes to standard output, out of a command's.
var silenceGnark = sync.OnceFunc(logger.Disable)

func (a *app) gnarkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gnark",
		Short: "Prove, verify and make development keys with gnark's files",
		Args:  usageArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.gnarkProveCommand(), a.gnarkVerifyCommand(), a.gnarkSetupCommand())
	return cmd
}

// addHashToField gives a command --hash-to-field.
func addHashToField(cmd *cobra.Command) *string {
	c := &choice{"default", files.Family{}.Layout().Hashes}
	cmd.Flags().Var(c, "hash-to-field", "hash commitments for this `verifier`: "+strings.Join(c.allowed, ", "))
	complete(cmd, "hash-to-field", c.allowed...)
	return &c.value
}

func (a *app) gnarkVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify verifying.key public.bin proof.bin",
		Short: "Check a proof: exit 0 if it is valid, 1 if not, and 2 if a file is unusable",
		Args:  usageArgs,
	}
	hash := addHashToField(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		silenceGnark()
		return a.verify(cmd.Context(), func() error { return files.Verify(args[0], args[1], args[2], *hash, a.warnOfKey) })
	}
	return cmd
}

func (a *app) gnarkProveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prove circuit.r1cs proving.key verifying.key witness.bin proof.bin public.bin",
		Short: "Solve and prove a witness, and write the verified proof and its public witness",
		Long: `Solve and prove a witness, and write the verified proof and its public witness.

The files are those of gnark's WriteTo, for Groth16 or PLONK. The proving key may
also come from WriteRawTo, or for Groth16 from WriteDump, which load faster. The
hints of gnark's standard library are known. The compiled circuit is kept in the
user's cache.`,
		Args: usageArgs,
	}
	start, hash := a.addProving(cmd), addHashToField(cmd)
	raw := cmd.Flags().Bool("raw", false, "write the proof uncompressed, as WriteRawTo does")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		silenceGnark()
		ctx, p, err := start(files.Family{Raw: *raw}, args[1], args[0], args[2])
		if err != nil {
			return err
		}
		p.input.HashToField, p.blame = *hash, blameGnark
		return p.run(ctx, job{input: args[3], proof: args[4], public: args[5]})
	}
	return cmd
}

// blameGnark names the file at fault. The others have been checked by now.
func blameGnark(key []string, witness string, err error) error {
	pk, system := key[0], key[1]
	if e, ok := errors.AsType[*family.UnsatisfiedError](err); ok {
		return exitError{fmt.Errorf("%s: %w", witness, e), exitInvalid}
	}
	if e, ok := errors.AsType[*groth16.InputError](err); ok {
		return &groth16.InputError{Path: system, Err: e.Err}
	}
	if errors.Is(err, groth16.ErrInvalidProof) {
		return badInput(fmt.Errorf("%s: it gave an invalid proof of a good witness: it is damaged, or not the key of %s", pk, system))
	}
	return err
}
