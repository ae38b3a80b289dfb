package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/cli/internal/bench"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/defaults"
)

func (a *app) benchServiceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "service",
		Short: "Compare the proving service with the library and with the disk",
		Long: `Time a generated circuit through the library, the syncing of its witnesses to
disk, and a service that takes them from a client over loopback.

With --jobs 1 it shows what the service adds to a job, and with --proofs how its
memory changes.`,
		Args: usageArgs,
	}
	var o bench.ServiceOptions
	settings, trace, format, flags := addSettings(cmd), addTrace(cmd), addFormat(cmd, "text", "json"), cmd.Flags()
	curveName := flags.String("curve", "bn254", "bn254 or bls12-381")
	flags.IntVar(&o.LogSize, "log-size", 12, "give the circuit 2^`n` rows and variables")
	flags.IntVar(&o.Jobs, "jobs", 12, "how many jobs to keep under way")
	flags.DurationVar(&o.Time, "time", 0, "time each of the three for at least this `long` (default 3s, without --proofs)")
	flags.IntVar(&o.Proofs, "proofs", 0, "time at least this many of each")
	flags.DurationVar(&o.Daemon.KeepResults, "keep-results", defaults.KeepResults, "as for serve")
	flags.StringVar(&o.Daemon.Listen, "listen", "127.0.0.1:0", "as for serve")
	flags.IntVar(&o.Daemon.Slots, "slots", 0, "as for serve")
	flags.StringVar(&o.Dir, "dir", "", "keep the key and the queue under this `directory` (default: the temporary one)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if o.Curve, err = curve.Parse(*curveName); err != nil {
			return badInput(err)
		}
		return a.measure(cmd.Context(), settings, *trace, *format, func(ctx context.Context, s bench.Setting) (report, error) {
			return bench.Service(ctx, s, o)
		})
	}
	return cmd
}
