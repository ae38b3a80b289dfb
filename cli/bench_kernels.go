package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/cli/internal/bench"
	"github.com/provegraph/provegraph/pipelines"
)

func (a *app) benchKernelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kernels",
		Short: "Time MSMs and transforms on a card, and check each result",
		Args:  usageArgs,
	}
	var o bench.KernelOptions
	format, flags := addFormat(cmd, "text", "json"), cmd.Flags()
	only := flags.String("only", "", "time only the rows whose name matches a `regexp`, such as 'bn254 G1'")
	flags.IntVar(&o.LogSize, "log-size", 0, "give every row 2^`n` terms, in place of its own size")
	flags.IntVar(&o.Repeats, "repeats", 5, "how many runs to take the median of")
	return withSettings(cmd, func(ctx context.Context, config pipelines.Config, _ []string) (err error) {
		if config.Device == "cpu" {
			return badInput(errors.New("the kernels run on a card, not on device cpu"))
		}
		if o.Only, err = regexp.Compile(*only); err != nil {
			return badInput(fmt.Errorf("--only: %w", err))
		}
		o.Device = config.BackendOptions()
		result, err := bench.Kernels(ctx, o)
		return a.printReport(result, err, *format)
	})
}
