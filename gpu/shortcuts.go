package gpu

import "github.com/provegraph/provegraph/stage"

// Shortcuts save work, but change what the values between stages mean. A partition may take
// one only if every stage from its upload to its assembly knows of it. A Prover of package
// pipelines sees to that.
type Shortcuts struct {
	// NoB1 leaves out the sum for B1, unless groth16.Randomize cannot do without it. It
	// needs a blinding that nobody has chosen, and one tail stage for both A and B1.
	NoB1 bool
	// Prepared uses the key's prepared points. The quotient and the sums for H and L then
	// differ from the usual ones, and only the total of those two sums is the same.
	Prepared bool
	// Packed keeps the witness on the card in the form of the key's Packing, and keeps b
	// in the slot's scratch area.
	Packed bool
}

// Shortened is an input of a proving graph whose partition takes shortcuts.
type Shortened interface {
	Keyed
	// TakenShortcuts returns them. Prepared and Packed must be among [Key.Shortcuts].
	TakenShortcuts() Shortcuts
}

func shortcutsOf(item stage.Item) Shortcuts {
	if input, ok := item.Input().(Shortened); ok {
		return input.TakenShortcuts()
	}
	return Shortcuts{}
}

// set returns the name of the point set that stands for a query.
func (s Shortcuts) set(q Query) string {
	if s.Prepared && (q == L || q == H) {
		return "prepared " + q.String()
	}
	return q.String()
}

func (s Shortcuts) sets(queries []Query) (names []string) {
	for _, q := range queries {
		names = append(names, s.set(q))
	}
	return names
}

// needed returns the queries whose sums are computed, in the order that shares most sorts.
func (s Shortcuts) needed(queries []Query) (needed []Query) {
	for _, q := range inSortOrder(queries) {
		if q != B1 || !s.NoB1 {
			needed = append(needed, q)
		}
	}
	return needed
}
