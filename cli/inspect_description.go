package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
)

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
