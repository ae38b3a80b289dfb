package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// An inspector describes the files of one family, and returns nil for any other.
type inspector func(ctx context.Context, file inspected) (*description, error)

// inspectors are tried in order, so families whose files have no magic come last.
func inspectors() []inspector { return []inspector{inspectCircom, inspectGnark, inspectBellman} }

// inspected is a regular file, which an inspector may open as often as it likes.
type inspected struct {
	path string
	size int64
	head []byte // its first bytes
}

// description is what inspect says of a file. It holds no witness value.
type description struct {
	facts        []fact
	verifyingKey *groth16.VerifyingKey // nil if the file has none
}

// fact is a line of a description, and a field of its JSON.
type fact struct {
	field, label, text string
	json               json.RawMessage
}

func describedAs(kind string) *description { return new(description).text("kind", kind) }

func (d *description) text(label, value string) *description {
	quoted, _ := json.Marshal(value) // a string always can be
	d.facts = append(d.facts, fact{strings.ReplaceAll(label, " ", "_"), label, value, quoted})
	return d
}

func (d *description) curve(c groth16.Curve) *description { return d.text("curve", c.String()) }

func (d *description) count(label string, n int) *description {
	d.facts = append(d.facts, fact{strings.ReplaceAll(label, " ", "_"), label, strconv.Itoa(n), strconv.AppendInt(nil, int64(n), 10)})
	return d
}

func (d *description) bytes(field, label string, n int64) *description {
	d.facts = append(d.facts, fact{field + "_bytes", label, bytesText(n), strconv.AppendInt(nil, n, 10)})
	return d
}

func describeVerifyingKey(kind string, vk *groth16.VerifyingKey) *description {
	d := describedAs(kind).curve(vk.Curve).count("public signals", vk.IC.Len()-1)
	d.verifyingKey = vk
	return d
}

// describeKey serves every family's proving keys.
func describeKey(kind string, key *groth16.ProvingKey) (*description, error) {
	needs, err := gpu.FootprintOf(key)
	if err != nil {
		return nil, err
	}
	d := describedAs(kind).curve(key.Curve).count("variables", key.Variables).count("public signals", key.Public).count("domain", key.Domain.Size())
	d.verifyingKey = key.VerifyingKey
	return d.bytes("host_on_cpu", "host memory, on the CPU", needs.HostOnCPU).
		bytes("vram", "VRAM, key resident", needs.VRAM).bytes("host_on_card", "host memory, key resident", needs.HostOnCard).
		bytes("least_vram", "VRAM, key streamed", needs.LeastVRAM).bytes("host_streamed", "host memory, key streamed", needs.HostStreamed), nil
}

func (a *app) inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Describe a key, circuit, witness or proof, and the memory that a key needs",
		Long: `Describe a key, circuit, calculator, witness or proof of circom, gnark or bellman.

For a proving key it gives the memory of one proof at a time, which takes no card
to work out. It prints no signal's value.`,
		Args: usageArgs,
	}
	format := addFormat(cmd, "text", "json")
	export := cmd.Flags().String("export-vk", "", "write a key's verification key to this `file`, as snarkjs's JSON, and print nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, path := cmd.Context(), args[0]
		if *export != "" {
			if err := atomicfile.Check([]string{*export}, path); err != nil {
				return badInput(err)
			}
		}
		d, err := inspectAny(ctx, path)
		switch {
		case err != nil:
			return err
		case *export == "":
			return d.write(a.stdout, *format)
		case d.verifyingKey == nil:
			return badInput(fmt.Errorf("%s: it holds no verification key: it is a %s", path, d.facts[0].text))
		}
		return atomicfile.Write(atomicfile.File{Path: *export, Write: func(w io.Writer) error { return circom.WriteVerifyingKey(w, d.verifyingKey) }})
	}
	return cmd
}

func inspect(ctx context.Context, path string) (*description, error) {
	file, err := peek(path)
	if err != nil {
		return nil, &groth16.InputError{Path: path, Err: err}
	}
	for _, family := range inspectors() {
		d, err := family(ctx, file)
		if err != nil {
			return nil, err
		}
		if d != nil {
			return d.bytes("size", "size", file.size), nil
		}
	}
	return nil, &groth16.InputError{Path: path, Err: inputfile.WrongKind(file.head, "a key, circuit, witness or proof of a known family")}
}

func peek(path string) (inspected, error) {
	f, size, err := inputfile.Open(path)
	if err != nil {
		return inspected{}, err
	}
	defer func() { _ = f.Close() }()
	if size < 0 {
		return inspected{}, errors.New("it is a device, not a file or a pipe")
	}
	head, err := io.ReadAll(io.LimitReader(f, inputfile.HeadSize))
	return inspected{path, size, head}, inputfile.Cause(err)
}

func (d *description) write(w io.Writer, format string) error {
	if format == "json" {
		fields := map[string]json.RawMessage{}
		for _, f := range d.facts {
			fields[f.field] = f.json
		}
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(fields)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, f := range d.facts {
		_, _ = fmt.Fprintf(table, "%s\t%s\n", f.label, f.text) // Flush reports it
	}
	return table.Flush()
}
