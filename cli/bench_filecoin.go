package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/cli/internal/bench"
	"github.com/provegraph/provegraph/internal/atomicfile"
)

func (a *app) benchFilecoinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "filecoin",
		Short: "Time Filecoin's proofs, from the request to the verified proof",
		Long: `Time Filecoin's proofs, from the bytes of a request as Curio sends it to the
verified proof. Each proof has a request of its own, which "filecoin example"
gives for the seeds from 0 up. WinningPoSts are timed while PoReps run.

The keys are development keys that are made in memory. With --params they are read
from there instead, which shows whether the network's keys work with this prover.`,
		Args: usageArgs,
	}
	o := bench.FilecoinOptions{Warn: a.warnOfKey}
	settings, trace, format, flags := addSettings(cmd), addTrace(cmd), addFormat(cmd, "text", "json"), cmd.Flags()
	size := addSector(cmd, "32GiB")
	flags.StringSliceVar(&o.Kinds, "kinds", []string{"porep", "winning", "snap", "window"}, "the kinds of proof to time")
	flags.IntVar(&o.Proofs, "proofs", 3, "how many proofs to time of each kind, after a first one that runs alone")
	flags.StringVar(&o.Params, "params", "", "read the keys from this `directory`")
	flags.BoolVar(&o.Unprepared, "unprepared", false, "do not prepare the keys that are made in memory")
	flags.StringVar(&o.Out, "out", "", "write each proof and verifying key into this `directory`, for another verifier")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		o.Sector = *size
		if o.Out != "" {
			if err := atomicfile.CheckDirectory(o.Out); err != nil {
				return badInput(err)
			}
		}
		return a.measure(cmd.Context(), settings, *trace, *format, func(ctx context.Context, s bench.Setting) (report, error) {
			return bench.Filecoin(ctx, s, o)
		})
	}
	return cmd
}
