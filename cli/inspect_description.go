package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/units"
)

func writeDescription(w io.Writer, d *family.Description, format string) error {
	// The table's writes cannot fail, since it keeps them until Flush.
	table, fields := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), map[string]json.RawMessage{}
	addText := func(label, text string) {
		_, _ = fmt.Fprintf(table, "%s\t%s\n", label, text)
		fields[strings.ReplaceAll(label, " ", "_")], _ = json.Marshal(text) // a string always can be
	}
	addText("kind", d.Kind)
	if d.Curve != 0 {
		addText("curve", d.Curve.String())
	}
	for _, f := range d.Facts {
		text := strconv.FormatInt(f.Value, 10)
		fields[f.Field] = json.RawMessage(text)
		if f.IsBytes {
			text = units.Bytes(f.Value)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\n", f.Label, text)
	}
	for _, note := range d.Notes {
		addText(note.Label, note.Text)
	}
	if d.Warning != "" {
		addText("warning", d.Warning)
	}
	if format != "json" {
		return table.Flush()
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(fields)
}
