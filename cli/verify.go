package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
)

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify verification_key.json public.json proof.json",
		Short: "Check a proof, or a directory of proofs",
		Long: `Check a proof. The exit code is 0 if it is valid, 1 if not, and 2 if a file is unusable.

In place of the last two arguments, give one file that has both the proof and its
public signals, or a directory. The proofs in a directory and below it are checked
together, whatever their names, and each bad one is named. A proof's signals are in
the file that has "public" or "publicSignals" where the proof's name has "proof".`,
		Example: "  provegraph verify verification_key.json proofs/",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				return nil
			}
			return usageArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, public, proof := cmd.Context(), args[1], args[len(args)-1]
			vk, err := inputfile.Await(ctx, func() (*groth16.VerifyingKey, error) { return circom.ReadVerifyingKey(args[0]) })
			if err != nil {
				return err
			}
			if err := vk.CheckSound(); err != nil { // once, and before any other work
				return binfile.Blame(args[0], err)
			}
			a.warnOfKey(vk.Warning())
			if info, err := inputfile.Stat(public); err == nil && info.IsDir() && len(args) == 2 {
				return a.verifyDirectory(ctx, vk, public)
			}
			return a.verify(ctx, func() error {
				claim, err := circom.ReadClaim(vk, public, proof)
				if err != nil {
					return err
				}
				if err := groth16.Verify(vk, claim.Public, claim.Proof); err != nil {
					return fmt.Errorf("%s: %w", proof, err)
				}
				return nil
			})
		},
	}
}

// verify runs a check, which may wait for a pipe, and reports its success.
func (a *app) verify(ctx context.Context, check func() error) error {
	_, err := inputfile.Await(ctx, func() (struct{}, error) { return struct{}{}, check() })
	if err == nil {
		_, err = fmt.Fprintln(a.stdout, "OK: the proof is valid")
	}
	return err
}
