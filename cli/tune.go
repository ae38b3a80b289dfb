package cli

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/cli/internal/bench"
	"github.com/provegraph/provegraph/cli/internal/tune"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/family/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
)

const tunedHeader = "# Written by provegraph tune."

func (a *app) tuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune KEY INPUT... --out tuned.yaml",
		Short: "Find the settings that prove your inputs fastest on this machine",
		Long: `Prove your own inputs under different pipelines, workers, GPU slots and batch sizes,
in the order that their traces suggest, and write the fastest settings for --config.
It starts from the settings that you give, verifies every proof, and keeps no change
whose gain is within the noise.

KEY is a .zkey, a gnark .pk with its .r1cs and .vk beside it, or one of Filecoin's
.params under its official name. The inputs are used in turn, and no proof is written.`,
		Args: cobra.MinimumNArgs(2),
	}
	settings, format := addSettings(cmd), addFormat(cmd, "text", "json")
	flags, native, program := a.addCalculator(cmd), addNativeCalculator(cmd), addWasm(cmd)
	out := addOutput(cmd, "out", "tuned.yaml", "write the settings to this `file`")
	limit := cmd.Flags().Duration("time", 3*time.Minute, "stop trying changes so as to end within about this `time`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		const runs = 150 // about what a whole search takes
		ctx, calculator := cmd.Context(), family.Calculator{Path: *program, Command: nativeCommand(*native)}
		config, err := settings.load()
		if err != nil {
			return err
		}
		if *limit <= 0 {
			return badInput(errors.New("--time must be above zero"))
		}
		of, keyFiles := familyOf(args[0], circom.Family{Calculator: flags.Options})
		paths, err := listInputs(ctx, args[1:], inputExtension(family.Input{Calculator: calculator}))
		if err == nil {
			err = a.checkOutputs(ctx, []output{{*out, tunedKind}}, slices.Concat(paths, keyFiles, calculator.Command)...)
		}
		if err != nil {
			return badInput(err)
		}
		work := &bench.Tuning{NewKey: func() family.Key { return of.Key(keyFiles...) }, Slice: *limit / runs, Deadline: time.Now().Add(*limit)}
		defer func() { _ = work.Close() }()
		for _, path := range paths {
			work.Inputs = append(work.Inputs, family.Input{Path: path, Calculator: calculator})
		}
		status, cards, err := work.Describe(ctx, config)
		if err != nil {
			return err
		}
		a.warnOfKey(status.Warning)
		if config, err = config.For(status.Pipeline); err != nil {
			return err
		}
		space := tune.Space{Cores: runtime.GOMAXPROCS(0), Cards: cards, BatchSize: status.BatchSize, Usual: status.Pipeline}
		space.Load = func(pipeline string) (pipelines.Config, error) {
			other := *settings
			other.pipeline = pipeline
			return other.load()
		}
		report, err := tune.Search(ctx, work, space, config)
		if err == nil {
			err = atomicfile.Write(ctx, atomicfile.File{Path: *out, Write: func(w io.Writer) error {
				_, err := io.WriteString(w, tunedHeader+"\n")
				return errors.Join(err, report.Config.WriteYAML(w))
			}})
		}
		if *out == inputfile.Standard {
			a.stdout = a.stderr // the settings are the output
		}
		return a.printReport(report, err, *format)
	}
	return cmd
}
