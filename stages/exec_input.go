package stages

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// readInput reads even a file, since a program cannot open our pipes, and
// could take a name that starts with a dash for a flag.
func (c calculation) readInput(ctx context.Context) ([]byte, error) {
	if text, ok := c.Source.(InputJSON); ok {
		return text, nil
	}
	from, err := inputfile.AwaitOpen(ctx, func() (*os.File, error) {
		f, _, err := inputfile.Open(c.inputName())
		return f, binfile.Blame(c.inputName(), err)
	})
	if err != nil {
		return nil, err
	}
	closeInput := func() { _ = from.Close() }
	defer closeInput()
	defer context.AfterFunc(ctx, closeInput)()
	return io.ReadAll(from)
}

func (c calculation) inputName() string {
	name, _ := c.Source.(InputFile)
	return string(name)
}

// quoteLargeIntegers writes as strings the integers that a float64 may not hold, since circom's own
// calculators round a number and read a string exactly. It leaves alone what is not JSON.
func quoteLargeIntegers(text []byte) []byte {
	const exactDigits = 15
	var quoted []byte
	tokens, copied := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true)), 0
	for {
		var err error
		if tokens.PeekKind() != '0' {
			_, err = tokens.ReadToken()
		} else if number, _ := tokens.ReadValue(); number == nil {
			return text
		} else if len(number) > exactDigits && !bytes.ContainsAny(number, ".eE") {
			end := int(tokens.InputOffset())
			quoted, copied = fmt.Appendf(quoted, `%s"%s"`, text[copied:end-len(number)], []byte(number)), end
		}
		if err == io.EOF && quoted != nil {
			return append(quoted, text[copied:]...)
		} else if err != nil {
			return text
		}
	}
}
