package cli

import (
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
			_, err := inputfile.Await(cmd.Context(), func() (struct{}, error) { return struct{}{}, circom.VerifyFiles(key, public, proof) })
			if errors.Is(err, groth16.ErrInvalidProof) && strings.HasPrefix(err.Error(), groth16.ErrInvalidProof.Error()) {
				err = fmt.Errorf("%s: %w", proof, err) // no one file was at fault
			}
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(a.stdout, "OK: the proof is valid")
			return err
		},
	}
}
