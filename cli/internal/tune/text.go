package tune

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// WriteText writes the trials, and what came of them.
func (r *Report) WriteText(w io.Writer) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "change\tproofs/s\t") // a builder cannot fail
	for _, t := range r.Trials {
		outcome := ""
		if t.Kept {
			outcome = "kept"
		} else if t.Rate == 0 {
			outcome = "does not fit"
		}
		_, _ = fmt.Fprintf(table, "%s\t%.2f\t%s\n", t.Change, t.Rate, outcome)
	}
	_ = table.Flush()
	if r.Changes == nil {
		fmt.Fprintf(&text, "\nYour settings make %.2f proofs a second, and no change beat them by more than the noise of %.0f%%.\n", r.Before, 100*r.Noise)
	} else {
		fmt.Fprintf(&text, "\nBefore: %.2f proofs a second. After: %.2f, or %.0f%% more, against noise of %.0f%%.\n",
			r.Before, r.After, 100*(r.After/r.Before-1), 100*r.Noise)
	}
	if !r.Complete {
		text.WriteString("The time ran out before every change had been tried. Raise --time to go further.\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
