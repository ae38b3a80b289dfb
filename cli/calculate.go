package cli

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/cache"
	circomfile "github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/family/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages/calculator"
)

func (a *app) witnessCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "witness circuit.wasm input.json witness.wtns",
		Short: "Calculate a witness from a circuit's input",
		Args:  usageArgs,
	}
	flags := a.addCalculator(cmd)
	addForce(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, program, inputPath, path := cmd.Context(), args[0], args[1], args[2]
		if err := a.checkOutputs(ctx, []output{{path, witnessKind}}, program, inputPath); err != nil {
			return err
		}
		if err := flags.find(inputPath); err != nil {
			return err
		}
		c, err := inputfile.AwaitOpen(ctx, func() (*calculator.Calculator, error) { return calculator.Open(ctx, program, flags.Options) })
		if err != nil {
			return err
		}
		defer func() { _ = c.Close() }()
		a.warn(c.Untraced())
		input, err := inputfile.Await(ctx, func() (*calculator.Input, error) { return c.ReadInput(inputPath) })
		if err != nil {
			return err
		}
		values, err := input.Witness(ctx)
		if err != nil {
			return err
		}
		write := func(w io.Writer) error { return circomfile.WriteWitness(w, c.Info().Curve, values) }
		return atomicfile.Write(ctx, atomicfile.File{Path: path, Write: write, Secret: true})
	}
	return cmd
}

func (a *app) fullproveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fullprove input.json circuit.wasm circuit.zkey proof.json public.json",
		Short: "Calculate a witness and prove it, without writing the witness",
		Long: `Calculate a witness and prove it, without writing the witness.

A graph from circom-witnesscalc may take the place of circuit.wasm, and an .arkzkey
that of circuit.zkey. With --calculator, circuit.wasm is not used and may be left out.`,
	}
	start, flags, native := a.addProving(cmd), a.addCalculator(cmd), addNativeCalculator(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 4 && *native != "" {
			return nil
		}
		return usageArgs(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		program, last := family.Calculator{Command: nativeCommand(*native)}, args[len(args)-3:]
		ctx, p, err := start(circom.Family{Calculator: flags.Options}, last[0])
		if err != nil {
			return err
		}
		if err := flags.find(args[:len(args)-3]...); err != nil {
			return err
		}
		if len(args) == 5 {
			program.Path = args[1]
		}
		p.useCalculator(program)
		return p.run(ctx, job{input: args[0], proof: last[1], public: last[2]})
	}
	return cmd
}

func (p *proving) useCalculator(c family.Calculator) {
	p.input.Calculator, p.alsoRead = c, slices.Concat(p.alsoRead, []string{c.Path}, c.Command)
}

func addWasm(cmd *cobra.Command) *string {
	return cmd.Flags().String("wasm", "", "calculate each witness with this `file`, a .wasm or a graph from circom-witnesscalc")
}

func addNativeCalculator(cmd *cobra.Command) *string {
	return cmd.Flags().String("calculator", "", "calculate with this native `program`, which may have arguments with <input> and <output>")
}

// nativeCommand splits a native calculator's command line, and returns nil if it is
// empty. A program alone gets the arguments that circom's C++ calculator takes.
func nativeCommand(line string) []string {
	switch command := strings.Fields(line); len(command) {
	case 0:
		return nil
	case 1:
		return append(command, "<input>", "<output>")
	default:
		return command
	}
}

// calculatorFlags are the flags of the commands that run a calculator.
type calculatorFlags struct{ calculator.Options }

func (a *app) addCalculator(cmd *cobra.Command) *calculatorFlags {
	f, flags := &calculatorFlags{calculator.Options{CacheDir: cache.Dir(), Log: a.stderr}}, cmd.Flags()
	flags.DurationVar(&f.Timeout, "calculator-timeout", 10*time.Minute, "stop a calculation after this `time`")
	flags.TextVar((*pipelines.Size)(&f.Memory), "calculator-memory", pipelines.Size(0), "limit a calculation to this `size`")
	flags.StringVar(&f.Symbols, "sym", "", "name missing signals from this .sym `file` (default: where circom puts it)")
	return f
}

// find checks that some files and the .sym file exist, ahead of a compilation, which may be long.
func (f *calculatorFlags) find(inputs ...string) error {
	if f.Symbols != "" {
		inputs = append(inputs, f.Symbols)
	}
	for _, path := range inputs {
		if _, err := inputfile.Stat(path); err != nil {
			return &groth16.InputError{Path: path, Err: inputfile.Cause(err)}
		}
	}
	return nil
}
