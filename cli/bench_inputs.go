package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/cli/internal/bench"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/family/circom"
	"github.com/provegraph/provegraph/internal/topology"
)

func (a *app) benchInputsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inputs circuit.zkey INPUT...",
		Short: "Time proofs of your own key and inputs, and verify each",
		Long: `Time proofs from the file of a witness, or of a calculator's input, to the verified
proof, with the key loaded beforehand. The arguments are those of batch. The inputs
are used in turn, and no proof is written.`,
		Args: cobra.MinimumNArgs(2),
	}
	var o bench.InputsOptions
	settings, trace, format := addSettings(cmd), addTrace(cmd), addFormat(cmd, "text", "json")
	flags, native, program := a.addCalculator(cmd), addNativeCalculator(cmd), addWasm(cmd)
	cmd.Flags().IntVar(&o.Proofs, "proofs", 0, "how many proofs to time (default: every input, and at least four times --jobs)")
	cmd.Flags().IntVar(&o.Jobs, "jobs", 0, "how many proofs to run at once (default: as many as batch does)")
	cmd.Flags().StringVar(&o.ServiceDir, "service", "", "also time the inputs through a service, with its queue under this `directory`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Key, o.KeyPath = circom.Family{Calculator: flags.Options}.Key(args[0]), args[0]
		defer func() { _ = o.Key.Close() }()
		if err := o.Key.Open(cmd.Context()); err != nil {
			return err
		}
		a.warnOfKey(o.Key.Status().Warning)
		files, _ := listInputs(cmd.Context(), args[1:], inputExtension(family.Input{Calculator: family.Calculator{Path: *program + *native}})) // its error comes again
		a.alsoRead = slices.Concat(a.alsoRead, args, files)
		return a.measure(cmd.Context(), settings, *trace, *format, func(ctx context.Context, s bench.Setting) (report, error) {
			checked, err := s.Config.Topology(nil)
			if err != nil {
				return nil, err
			}
			in := family.Input{FirstStage: topology.Nodes(checked)[0], Calculator: family.Calculator{Path: *program, Command: nativeCommand(*native)}}
			paths, err := listInputs(cmd.Context(), args[1:], inputExtension(in))
			if err != nil {
				return nil, badInput(err)
			}
			for _, in.Path = range paths {
				o.Inputs = append(o.Inputs, in)
			}
			return bench.Inputs(ctx, s, o)
		})
	}
	return cmd
}
