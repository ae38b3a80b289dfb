package machine

import (
	"errors"
	"fmt"
)

// ErrClosed is returned for the use of a closed program.
var ErrClosed = errors.New("the calculator is closed")

// ResourceError means that a calculator ran out of time or memory.
type ResourceError struct{ error }

// Fault means that a calculator trapped, as it does on a division by zero, or
// broke the rules of its interface.
type Fault struct{ error }

// frame is a place in a circuit's source.
type frame struct {
	Template string
	Line     int
}

// Assertion means that a circuit rejected its input. The frame may be zero.
type Assertion struct {
	frame
	text string
}

func newAssertion(cause string, frames []frame) *Assertion {
	a := &Assertion{text: cause}
	for i, f := range frames {
		if i == 0 {
			a.frame = f
			a.text += fmt.Sprintf(" in template %s at line %d", f.Template, f.Line)
		} else {
			a.text += fmt.Sprintf(", from %s at line %d", f.Template, f.Line)
		}
	}
	return a
}

func (a *Assertion) Error() string { return a.text }
