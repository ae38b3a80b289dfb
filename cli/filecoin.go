package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/inputfile"
)

func (a *app) filecoinCommand() *cobra.Command {
	cmd := commandGroup("filecoin", "Make and verify Filecoin's proofs, from their vanilla proofs",
		a.filecoinProveCommand(), a.filecoinVerifyCommand(), a.filecoinCheckCommand(), a.filecoinExampleCommand(), a.filecoinSetupCommand())
	cmd.Long = `Make and verify Filecoin's proofs: PoRep, SnapDeals, WindowPoSt and WinningPoSt.

REQUEST is a PoRep's first phase in JSON, as Lotus and Curio write it, or cuzk's
SubmitProofRequest as protobuf JSON. A wrong vanilla proof gives exit code 1, and
a malformed one 2.`
	return cmd
}

// addParams gives a command --params. The result is the directory to read keys from.
func addParams(cmd *cobra.Command) func() string {
	dir := cmd.Flags().String("params", "", "find keys in this `directory` (default $FIL_PROOFS_PARAMETER_CACHE, or /var/tmp/filecoin-proof-parameters)")
	return func() string { return cmp.Or(*dir, filecoin.ParamsDirectory()) }
}

// addCircuit gives a command --kind and --sector.
func addCircuit(cmd *cobra.Command) func() (sector.Circuit, error) {
	kind := cmd.Flags().String("kind", "", "the `kind` of proof: porep, snap, window or winning")
	size := addSector(cmd, "")
	complete(cmd, "kind", "porep", "snap", "window", "winning")
	return func() (sector.Circuit, error) {
		if *kind == "" || *size == "" {
			return sector.Circuit{}, badInput(errors.New("both --kind and --sector are needed"))
		}
		c, err := sector.Parse(*kind, *size)
		return c, badInput(err)
	}
}

func addSector(cmd *cobra.Command, usual string) *string {
	size := cmd.Flags().String("sector", usual, "the sector's `size`: 2KiB, 8MiB, 512MiB, 32GiB or 64GiB")
	complete(cmd, "sector", "2KiB", "8MiB", "512MiB", "32GiB", "64GiB")
	return size
}

func readRequest(ctx context.Context, path string) (*filecoin.Request, error) {
	return inputfile.Await(ctx, func() (*filecoin.Request, error) { return filecoin.ReadRequest(path) })
}

// blameRequest names the file of a wrong vanilla proof.
func blameRequest(path string, err error) error {
	if wrong, ok := errors.AsType[*family.UnsatisfiedError](err); ok {
		return exitError{fmt.Errorf("%s: the vanilla proof is wrong: %w", path, wrong), exitInvalid}
	}
	return err
}

func (a *app) filecoinProveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prove REQUEST proof.bin",
		Short: "Prove a request, and write the proof as it goes on chain",
		Long: `Prove a request, and write the proof as it goes on chain: 192 bytes for each
partition. The whole vanilla proof is checked before the key is opened.`,
		Args: usageArgs,
	}
	params, start := addParams(cmd), a.addProving(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := readRequest(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if err := request.Check(cmd.Context()); err != nil {
			return blameRequest(args[0], err)
		}
		path, err := filecoin.KeyPath(request.Circuit(), params(), ".params")
		if err != nil {
			return err
		}
		ctx, p, err := start(request.Family(), path)
		if err != nil {
			return err
		}
		p.blame = blameFilecoinKey
		return p.run(ctx, job{input: args[0], proof: args[1], proofOnly: true})
	}
	return cmd
}

// blameFilecoinKey is for a vanilla proof that has passed its check, and so satisfies the circuit.
func blameFilecoinKey(key []string, _ string, err error) error {
	if errors.Is(err, groth16.ErrInvalidProof) {
		return &groth16.InputError{Path: key[0], Err: errors.New("it is damaged, or for another circuit: the vanilla proof is right, but its proof does not verify")}
	}
	return err
}

func (a *app) filecoinVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify REQUEST proof.bin",
		Short: "Check a proof: exit 0 if it is valid, 1 if not, and 2 if a file is unusable",
		Long:  "Check a proof against the request's statement. It needs only the key's .vk file.",
		Args:  usageArgs,
	}
	params := addParams(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.verify(cmd.Context(), func() error {
			request, err := filecoin.ReadRequest(args[0])
			if err != nil {
				return err
			}
			const ample = 64 << 10
			proof, err := inputfile.ReadSmall(args[1], ample)
			if err != nil {
				return &groth16.InputError{Path: args[1], Err: inputfile.Cause(err)}
			}
			vk, warning, err := filecoin.ReadVerifyingKey(request.Circuit(), params())
			if err != nil {
				return err
			}
			if err := vk.CheckSound(); err != nil {
				return binfile.Blame(params(), err)
			}
			a.warnOfKey(warning)
			err = request.Verify(cmd.Context(), vk, proof)
			if errors.As(err, new(*family.KeyError)) {
				return badInput(fmt.Errorf("%s: %w", params(), err))
			} else if bad, ok := errors.AsType[*groth16.InputError](err); ok {
				return &groth16.InputError{Path: args[1], Err: bad.Err}
			} else if err != nil {
				return fmt.Errorf("%s: %w", args[1], err)
			}
			return nil
		})
	}
	return cmd
}

func (a *app) filecoinCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check REQUEST",
		Short: "Check every constraint without a key, and print the circuit's counts",
		Args:  usageArgs,
	}
	format := addFormat(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := readRequest(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		counts, err := request.CheckConstraints(cmd.Context())
		return a.printReport(counts, blameRequest(args[0], err), *format)
	}
	return cmd
}

func (a *app) filecoinExampleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "example REQUEST",
		Short: "Write a valid request, without sealing a sector",
		Long: `Write a valid request for a sector that was never sealed, as protobuf JSON. It is
as much work to prove as a real one. A WindowPoSt gets a full partition.`,
		Args: usageArgs,
	}
	circuit, seed := addCircuit(cmd), cmd.Flags().Uint64("seed", 1, "each `number` gives another request")
	addForce(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := circuit()
		if err = cmp.Or(err, a.checkOutputs(cmd.Context(), []output{{args[0], exampleKind}})); err != nil {
			return err
		}
		text, err := inputfile.Await(cmd.Context(), func() ([]byte, error) { return filecoin.Example(c, *seed).MarshalJSON() })
		if err != nil {
			return err
		}
		return atomicfile.Write(cmd.Context(), atomicfile.Bytes(args[0], append(text, '\n')))
	}
	return cmd
}
