package machine

import "fmt"

// ResourceError means that a calculator ran out of time or memory.
type ResourceError struct{ Err error }

func (e ResourceError) Error() string { return e.Err.Error() }

// Fault means that a calculator trapped, as it does on a division by zero, or
// broke the rules of its interface.
type Fault struct{ error }

// frame is a place in a circuit's source.
type frame struct {
	kind, name string // the kind is "template" or "function"
	line       int
}

// Assertion means that a circuit rejected its input.
type Assertion struct {
	// The innermost template and its line, if the calculator says.
	Template string
	Line     int

	text string
}

func newAssertion(cause string, frames []frame) *Assertion {
	a := &Assertion{text: cause}
	for i, f := range frames {
		if a.Template == "" && f.kind == "template" {
			a.Template, a.Line = f.name, f.line
		}
		if i == 0 {
			a.text += fmt.Sprintf(" in %s %s at line %d", f.kind, f.name, f.line)
		} else {
			a.text += fmt.Sprintf(", from %s at line %d", f.name, f.line)
		}
	}
	return a
}

func (a *Assertion) Error() string { return a.text }
