package tune

import "fmt"

// Text has a table of the trials, whose cells are separated by tabs, and what came of them.
func (r *Report) Text() string {
	text := "change\tproofs/s\t\n"
	for _, t := range r.Trials {
		outcome := ""
		if t.Kept {
			outcome = "kept"
		} else if t.Rate == 0 {
			outcome = "does not fit"
		}
		text += fmt.Sprintf("%s\t%.2f\t%s\n", t.Change, t.Rate, outcome)
	}
	if r.Changes == nil {
		text += fmt.Sprintf("\nYour settings make %.2f proofs a second, and no change beat them by more than the noise of %.0f%%.\n", r.Before, 100*r.Noise)
	} else {
		text += fmt.Sprintf("\nBefore: %.2f proofs a second. After: %.2f, or %.0f%% more, against noise of %.0f%%.\n",
			r.Before, r.After, 100*(r.After/r.Before-1), 100*r.Noise)
	}
	if !r.Complete {
		text += "The time ran out before every change had been tried. Raise --time to go further.\n"
	}
	return text
}
