package cli

import (
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/cli/internal/bench"
	"github.com/provegraph/provegraph/tracing"
	"github.com/provegraph/provegraph/tracing/timeline"
)

func (a *app) benchPoRepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "porep",
		Short: "Time proofs with the shape of Filecoin's PoRep, and verify each",
		Long: `Time proofs with the shape of Filecoin's PoRep: ten partitions of 130 million
constraints on BLS12-381, against a key of 44 GiB that is made on the spot.

There is a run for every combination of --modes, --pipelines and --gpu-workers.
At full size the host needs 32 GiB, and 44 more if the key must be streamed.

--write-params writes the key as a bellman .params, and proves nothing. --params
then proves from that file, at the same --scale, as the C library does.`,
		Args: usageArgs,
	}
	var o bench.PoRepOptions
	settings, trace, format, flags := addSettings(cmd), addTrace(cmd), addFormat(cmd, "text", "json"), cmd.Flags()
	scale := flags.String("scale", "1", "the `share` of the full size, such as 1/8")
	modes := flags.StringSlice("modes", []string{"ready"}, "where assignments come from: ready, synthesis, synthesis-only")
	names := flags.StringSlice("pipelines", nil, "built-in pipelines to compare")
	flags.IntVar(&o.Proofs, "proofs", 3, "how many proofs each run makes")
	flags.IntVar(&o.Partitions, "partitions", 10, "how many partitions a proof has")
	flags.IntVar(&o.Jobs, "jobs", 2, "how many proofs to run at once")
	flags.IntVar(&o.SynthesisWorkers, "synthesis-workers", 0, "workers of the synthesize stage (default the pipeline's)")
	flags.IntSliceVar(&o.GPUWorkers, "gpu-workers", nil, "counts of workers to compare, for the upload and the stages on the card")
	writeParams := addOutput(cmd, "write-params", "", "only write the key, to a .params `file`")
	params := flags.String("params", "", "prove from a .params `file`, through both forms of the C interface")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		share, ok := new(big.Rat).SetString(*scale)
		if !ok || share.Sign() <= 0 {
			return badInput(fmt.Errorf("--scale: %q is no positive number or fraction", *scale))
		}
		o.Scale, _ = share.Float64()
		if *params != "" && *writeParams != "" {
			return badInput(errors.New("--write-params proves nothing, so it cannot go with --params"))
		}
		if *params != "" && !flags.Changed("modes") {
			*modes = nil
		}
		for _, mode := range *modes {
			o.Modes = append(o.Modes, bench.Mode(mode))
		}
		for _, name := range *names {
			variant := *settings
			variant.pipeline = name
			config, err := variant.load()
			if err != nil {
				return err
			}
			o.Pipelines = append(o.Pipelines, config)
		}
		return a.measure(cmd.Context(), settings, *trace, true, *format, func(ctx context.Context, s bench.Setting, session *tracing.Session) (report, error) {
			o.Timeline = func() (*timeline.Report, error) {
				spans, err := timeline.FromSpans(session.TakeSpans())
				if err != nil {
					return nil, err
				}
				return spans.Analyze(), nil
			}
			switch {
			case *writeParams != "":
				if err := a.checkOutputs(ctx, []output{{*writeParams, fileKind{name: "an empty file"}}}); err != nil {
					return nil, err
				}
				return bench.WritePoRepParams(ctx, s, o.Scale, *writeParams)
			case *params != "":
				return bench.PoRepThroughC(ctx, s, o, *params)
			}
			return bench.PoRep(ctx, s, o)
		})
	}
	return cmd
}
