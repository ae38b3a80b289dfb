package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/cli/internal/bench"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/tracing"
)

func (a *app) benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Time proofs of a generated circuit, and verify each",
		Long: `Time proofs of a generated circuit, from a witness in memory to its verified
proof, with the key loaded beforehand. "bench inputs" times a circuit of your own.`,
		Args: usageArgs,
	}
	var o bench.CircuitOptions
	settings, trace, format, flags := addSettings(cmd), addTrace(cmd), addFormat(cmd, "text", "json"), cmd.Flags()
	curveName := flags.String("curve", "bn254", "bn254 or bls12-381")
	flags.IntVar(&o.LogSize, "log-size", 16, "give the circuit 2^`n` rows and variables")
	flags.Float64Var(&o.Boolean, "boolean", 0, "the `share` of wires that are 0 or 1, from 0 to 1")
	flags.IntVar(&o.Proofs, "proofs", 5, "how many proofs to time")
	flags.IntVar(&o.Jobs, "jobs", 1, "how many proofs to run at once")
	flags.BoolVar(&o.Gnark, "gnark", false, "also time gnark's prover, and ours on gnark's key, with the solver's time apart")
	flags.Float64Var(&o.Committed, "committed", 0, "with --gnark, the `share` of wires that gnark's circuit commits to, from 0 to 1")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if o.Curve, err = curve.Parse(*curveName); err != nil {
			return badInput(err)
		}
		return a.measure(cmd.Context(), settings, *trace, *format, func(ctx context.Context, s bench.Setting) (report, error) {
			return bench.Circuit(ctx, s, o)
		})
	}
	cmd.AddCommand(a.benchFilecoinCommand(), a.benchInputsCommand(), a.benchKernelsCommand(), a.benchServiceCommand())
	return cmd
}

// report is a benchmark's result, which also marshals as JSON.
type report interface{ Text() string }

// measure starts the device and the tracing, runs a benchmark and prints it.
func (a *app) measure(ctx context.Context, settings *settings, trace, format string, run func(context.Context, bench.Setting) (report, error)) error {
	config, err := settings.load()
	if err != nil {
		return err
	}
	if _, err := config.Topology(nil); err != nil {
		return err
	}
	ctx = tracing.WithParent(ctx)
	session, err := a.startTracing(ctx, tracing.Options{File: trace, Warn: a.warn})
	if err != nil {
		return err
	}
	defer func() { a.warn(session.Close()) }()
	backend, err := device.Open(config.BackendOptions())
	if err != nil {
		return err
	}
	defer func() { _ = backend.Close() }()
	defer sampleCards(ctx, session, backend)()

	progress, done := a.progress("loading the key")
	result, err := run(ctx, bench.Setting{Backend: backend, Config: config, Tracer: session.Provider(), Progress: progress})
	done()
	return a.printReport(result, err, format)
}

func (a *app) printReport(r report, err error, format string) error {
	switch {
	case err != nil:
		return err
	case format == "json":
		encoder := json.NewEncoder(a.stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	}
	return a.printTables(r.Text())
}

// printTables prints a text, and aligns the cells of its tables, which are separated by tabs.
func (a *app) printTables(text string) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, text)
	return cmp.Or(err, table.Flush())
}
