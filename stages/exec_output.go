package stages

import (
	"bytes"
	"os"
	"regexp"
)

// failedAssertion is what circom's C++ calculator prints before it aborts.
// Only what it captures reaches an error.
var failedAssertion = regexp.MustCompile(`^Failed assert in template/function ([\w$]+) line (\d{1,7})\. `)

// programOutput passes what a calculator prints on to standard error, and notes the
// last assertion that it says has failed.
type programOutput struct {
	line                 []byte // the start of the current one
	template, lineNumber string
}

func (o *programOutput) Write(p []byte) (int, error) {
	const enough = 512
	_, _ = os.Stderr.Write(p) // a log is not worth a witness
	for part := range bytes.Lines(p) {
		o.line = append(o.line, part[:min(len(part), enough-len(o.line))]...)
		if part[len(part)-1] != '\n' {
			continue
		}
		if match := failedAssertion.FindSubmatch(o.line); match != nil {
			o.template, o.lineNumber = string(match[1]), string(match[2])
		}
		o.line = o.line[:0]
	}
	return len(p), nil
}
