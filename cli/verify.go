package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
)

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify verification_key.json public.json proof.json",
		Short: "Check a proof: exit 0 if it is valid, 1 if not, and 2 if a file is unusable",
		Args:  usageArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			key, public, proof := args[0], args[1], args[2]
			return a.verify(cmd.Context(), func() error {
				err := circom.VerifyFiles(key, public, proof)
				if errors.Is(err, groth16.ErrInvalidProof) && strings.HasPrefix(err.Error(), groth16.ErrInvalidProof.Error()) {
					return fmt.Errorf("%s: %w", proof, err) // no one file was at fault
				}
				return err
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
