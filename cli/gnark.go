package cli

import (
	"errors"
	"fmt"
	"hash"
	"strings"
	"sync"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/logger"
	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnarkview"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// silenceGnark keeps gnark's log, which goes to standard output, out of a command's.
var silenceGnark = sync.OnceFunc(logger.Disable)

func (a *app) gnarkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gnark",
		Short: "Prove and verify with gnark's files",
		Args:  usageArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.gnarkProveCommand(), a.gnarkVerifyCommand())
	return cmd
}

// addHashToField gives a command --hash-to-field, and returns what builds that hash.
func addHashToField(cmd *cobra.Command) func(groth16.Curve) (hash.Hash, error) {
	name := addHashName(cmd)
	return func(curve groth16.Curve) (hash.Hash, error) { return gnarkfile.NewHash(*name, curve) }
}

func addHashName(cmd *cobra.Command) *string {
	c := &choice{"default", gnarkfile.HashNames()}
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
	newHash := addHashToField(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		silenceGnark()
		_, err := inputfile.Await(cmd.Context(), func() (struct{}, error) { return struct{}{}, verifyGnark(args[0], args[1], args[2], newHash) })
		if err == nil {
			_, err = fmt.Fprintln(a.stdout, "OK: the proof is valid")
		}
		return err
	}
	return cmd
}

func verifyGnark(keyPath, publicPath, proofPath string, newHash func(groth16.Curve) (hash.Hash, error)) error {
	vk, view, err := readGnarkVerifyingKey(keyPath)
	if err != nil {
		return err
	}
	public, err := gnarkfile.ReadWitness(publicPath, view.Curve, gnarkfile.Counts{Public: view.Public})
	if err != nil {
		return err
	}
	invalid := func(cause error) error { return fmt.Errorf("%s: %w: %w", proofPath, groth16.ErrInvalidProof, cause) }
	proof, err := gnarkfile.ReadProof(proofPath)
	switch {
	case errors.Is(err, gnarkfile.ErrBadPoint):
		return invalid(gnarkfile.ErrBadPoint)
	case err != nil:
		return err
	case proof.CurveID() != vk.CurveID():
		return badInput(fmt.Errorf("%s: it is not for %v, as %s is", proofPath, view.Curve, keyPath))
	case gnarkview.Commitments(proof) != view.Commitments:
		return invalid(fmt.Errorf("it has %d commitments, and the key expects %d", gnarkview.Commitments(proof), view.Commitments))
	}
	h, err := newHash(view.Curve)
	if err != nil {
		return badInput(err)
	}
	if err = gnarkgroth16.Verify(proof, vk, public, backend.WithVerifierHashToFieldFunction(h)); err == nil {
		return nil
	}
	if view.Commitments > 0 {
		err = fmt.Errorf("%w (--hash-to-field must be the prover's)", err)
	}
	return invalid(err)
}

func readGnarkVerifyingKey(path string) (gnarkgroth16.VerifyingKey, gnarkview.VerifyingKey, error) {
	vk, err := gnarkfile.ReadVerifyingKey(path)
	if err != nil {
		return nil, gnarkview.VerifyingKey{}, err
	}
	view, err := gnarkview.VerifyingKeyOf(vk)
	return vk, view, err
}
