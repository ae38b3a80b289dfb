package machine

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

// ResourceError means that a calculator ran out of time or memory.
type ResourceError struct{ Err error }

func (e ResourceError) Error() string { return e.Err.Error() }

// Fault means that a calculator trapped, as it does on a division by zero, or
// broke the rules of its interface.
type Fault struct{ error }

// frame is a place in a circuit's source.
type frame struct {
	kind, name string // the kind is "template" or "function"
	line       int    // or 0
}

// A Trail lists where a calculation failed, and then the calls that led there.
type Trail []frame

const maxFrames = 32

// framePattern leaves out the number that circom appends to a name.
// Only what it captures reaches an error.
var framePattern = regexp.MustCompile(`^Error in (template|function) ([\w$]+)_\d+ line: (\d+)`)

// Add takes one of circom's error messages. It keeps only the innermost function, so that a recursion
// leaves room for the templates. A template without a line is kept only if it is the first.
func (t *Trail) Add(message string) {
	match := framePattern.FindStringSubmatch(message)
	if match == nil || len(*t) == maxFrames || match[1] == "function" && len(*t) > 0 {
		return
	}
	if line, _ := strconv.Atoi(match[3]); line != 0 || t.template().name == "" {
		*t = append(*t, frame{match[1], match[2], line})
	}
}

// template returns the innermost.
func (t Trail) template() frame {
	for _, f := range t {
		if f.kind == "template" {
			return f
		}
	}
	return frame{}
}

// describe puts relation before the first line.
func (t Trail) describe(relation string) (text string) {
	for i, f := range t {
		if i == 0 {
			text = fmt.Sprintf(" in %s %s", f.kind, f.name)
		} else {
			text, relation = text+", from "+f.name, "at"
		}
		if f.line != 0 {
			text += fmt.Sprintf(" %s line %d", relation, f.line)
		}
	}
	return text
}

// Assertion means that a circuit rejected its input.
type Assertion struct {
	// The innermost template and its line, if the calculator says.
	Template string
	Line     int

	text string
}

func (a *Assertion) Error() string { return a.text }

func (t Trail) assertion(cause string) error {
	return &Assertion{t.template().name, t.template().line, cause + t.describe("at")}
}

// Assertion returns the error of an assertion that failed there.
func (t Trail) Assertion() error { return t.assertion("an assertion failed") }

// Division returns the error of a division by zero. It has the line of the next assertion or call, unless it is past the last.
func (t Trail) Division(isPast bool) error {
	relation := "at or before"
	if isPast {
		relation = "after"
	}
	return Fault{errors.New("the calculator failed: integer divide by zero" + t.describe(relation))}
}
