package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// check is one run of the check command.
type check struct {
	symbols    string
	showValues bool
	limit      uint

	circuit *circom.ConstraintSystem
	witness []curve.Scalar
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check circuit.r1cs witness.wtns",
		Short: "Name the constraints that a witness does not satisfy",
		Long: `Check a witness against every constraint of its circuit, and name those that fail,
with their signals. Constraints and wires are counted from 0. The exit code is 1 if any fails.`,
		Args: usageArgs,
	}
	var c check
	cmd.Flags().StringVar(&c.symbols, "sym", "", "name signals from this .sym `file` (default: the one beside the circuit)")
	cmd.Flags().BoolVar(&c.showValues, "values", false, "print the signals' values too, which may be secret")
	cmd.Flags().UintVar(&c.limit, "limit", 20, "list at most this many constraints; 0 lists all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var report strings.Builder
		_, err := inputfile.Await(cmd.Context(), func() (struct{}, error) { return struct{}{}, c.run(&report, args[0], args[1]) })
		if cmd.Context().Err() != nil {
			return err
		}
		_, printing := fmt.Fprint(a.stdout, report.String())
		return cmp.Or(err, printing)
	}
	return cmd
}

func (c *check) run(report *strings.Builder, circuitPath, witnessPath string) (err error) {
	if c.circuit, err = circom.ReadR1CS(circuitPath); err != nil {
		return err
	}
	if c.witness, err = c.circuit.ReadWitness(witnessPath); err != nil {
		return err
	}
	failed, total := c.circuit.Unsatisfied(c.witness), c.circuit.A.Rows()
	if len(failed) == 0 {
		fmt.Fprintf(report, "OK: the witness satisfies %d of %[1]d constraints\n", total)
		return nil
	}
	listed := failed[:min(uint(len(failed)), cmp.Or(c.limit, uint(total)))]
	wanted := map[uint32]bool{}
	for _, row := range listed {
		for _, wire := range c.wires(row) {
			wanted[wire] = true
		}
	}
	path := cmp.Or(c.symbols, strings.TrimSuffix(circuitPath, filepath.Ext(circuitPath))+".sym")
	named, err := binfile.Stream(path, func(r io.Reader, _ int64) (map[uint32]string, error) { return readNames(r, wanted) })
	if err != nil && (c.symbols != "" || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	for _, row := range listed {
		fmt.Fprintf(report, "constraint %d fails: %s\n", row, c.describe(row, named))
	}
	if more := len(failed) - len(listed); more > 0 {
		fmt.Fprintf(report, "and %d more, which --limit 0 lists\n", more)
	}
	return exitError{fmt.Errorf("%s: the witness fails %d of %d constraints", witnessPath, len(failed), total), exitInvalid}
}

// wires returns those that a constraint uses, in order and without the constant one.
func (c *check) wires(row int) (wires []uint32) {
	for _, m := range []*curve.Matrix{&c.circuit.A, &c.circuit.B, &c.circuit.C} {
		wires = append(wires, m.Columns[m.Offsets[row]:m.Offsets[row+1]]...)
	}
	slices.Sort(wires)
	return slices.DeleteFunc(slices.Compact(wires), func(wire uint32) bool { return wire == 0 })
}

func (c *check) describe(row int, names map[uint32]string) string {
	var signals []string
	for _, wire := range c.wires(row) {
		text := cmp.Or(names[wire], fmt.Sprint("wire ", wire))
		if c.showValues {
			text += " = " + c.witness[wire].Big().String()
		}
		signals = append(signals, text)
	}
	return cmp.Or(strings.Join(signals, ", "), "it has only constants")
}

// readNames returns the first name that a .sym file has for each of some wires.
func readNames(file io.Reader, wanted map[uint32]bool) (map[uint32]string, error) {
	names := map[uint32]string{}
	lines := bufio.NewScanner(inputfile.Text(file))
	for number := 1; lines.Scan(); number++ {
		fields := strings.SplitN(strings.TrimSpace(lines.Text()), ",", 4)
		if fields[0] == "" {
			continue
		}
		if len(fields) < 4 {
			return nil, fmt.Errorf("it is not a .sym file: line %d does not have a label, a wire, a component and a name", number)
		}
		wire, err := strconv.ParseUint(fields[1], 10, 32) // a signal that was optimised away has -1
		if err == nil && wanted[uint32(wire)] && names[uint32(wire)] == "" {
			names[uint32(wire)] = fields[3]
		}
	}
	return names, lines.Err()
}
