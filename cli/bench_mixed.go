package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/cli/internal/bench"
	"github.com/provegraph/provegraph/tracing"
)

func (a *app) benchMixedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mixed",
		Short: "Run jobs of every kind, check how each ends, and watch the memory",
		Long: `Run jobs on both curves against eight keys of four sizes, with priorities,
cancellations and bad witnesses. Check how each ends, and watch the memory.

A cap such as --set resources.vram=2GiB makes the keys evict each other.`,
		Args: usageArgs,
	}
	var o bench.MixedOptions
	settings, trace, format, flags := addSettings(cmd), addTrace(cmd), addFormat(cmd, "text", "json"), cmd.Flags()
	flags.IntVar(&o.LogSize, "log-size", 18, "give the largest keys 2^`n` rows")
	flags.IntVar(&o.Count, "count", 2000, "how many jobs to run")
	flags.IntVar(&o.Jobs, "jobs", 8, "how many jobs to run at once")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.measure(cmd.Context(), settings, *trace, false, *format, func(ctx context.Context, s bench.Setting, _ *tracing.Session) (report, error) {
			return bench.Mixed(ctx, s, o)
		})
	}
	return cmd
}
