package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
)

func (a *app) calldataCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "calldata public.json proof.json",
		Short: "Print a proof as the arguments of a Solidity verifier",
		Args:  usageArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := inputfile.Await(cmd.Context(), func() (string, error) { return circom.Calldata(args[0], args[1]) })
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(a.stdout, text)
			return err
		},
	}
}
