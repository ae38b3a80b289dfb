package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"unique"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// maxValueSize bounds a span, and each string or number outside one.
const maxValueSize = 1 << 20

var errNoSpan = errors.New("a span has a field of the wrong type") // the decoders' own errors quote the file

// Read calls add for each element of each list named "spans", so that it takes any number
// of records in any envelope, and Jaeger's downloads. It holds one span at a time. The error
// for a text that is cut short is [io.ErrUnexpectedEOF].
//
// process describes the span's process. It may be set only later, since Jaeger lists a trace's processes after its spans.
func Read(text io.Reader, add func(span ptrace.Span, process *string)) error {
	limited := &io.LimitedReader{R: text, N: maxValueSize}
	tokens := jsontext.NewDecoder(limited, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	err := readSpans(tokens, func() { limited.N = maxValueSize }, add)
	switch {
	case limited.N == 0 && !errors.Is(err, errNoSpan):
		return fmt.Errorf("it has a span or a field over the limit of %d MiB", maxValueSize>>20)
	case err == io.EOF:
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return io.ErrUnexpectedEOF
	case errors.As(err, new(*jsontext.SyntacticError)):
		err = errors.New("it is not valid JSON") // the file may be a circuit's secret input, given by mistake
	}
	return fmt.Errorf("after byte %d: %w", tokens.InputOffset(), err)
}

// readSpans calls next before each token and each span. It ends with an error, which may be [io.EOF].
func readSpans(tokens *jsontext.Decoder, next func(), add func(span ptrace.Span, process *string)) error {
	processes := map[string]*string{} // of the current record or trace, by their ids in it
	for decode, name := decodeJaeger, ""; ; next() {
		token, err := tokens.ReadToken()
		if err != nil {
			return err
		}
		inSpans := name == "spans" && token.Kind() == '['
		name = token.String()
		switch {
		case name == "scopeSpans":
			decode = decodeOTLP
		case name == "resource" && tokens.PeekKind() == '{':
			text, err := tokens.ReadValue()
			if err != nil {
				return err
			}
			processes[""] = new(canonical(text))
		case name == "processes" && tokens.PeekKind() == '{':
			var all map[string]jsontext.Value
			if err := json.UnmarshalDecode(tokens, &all); err != nil {
				return err
			}
			for id, process := range processes {
				*process = canonical(all[id])
			}
			clear(processes)
		}
		for ; inSpans && tokens.PeekKind() == '{'; next() {
			text, err := tokens.ReadValue()
			if err != nil {
				return err
			}
			span, id, err := decode(text)
			if err != nil {
				return errNoSpan
			}
			processes[id] = cmp.Or(processes[id], new(string))
			add(span, processes[id])
		}
	}
}

func canonical(text jsontext.Value) string {
	text = text.Clone()
	_ = text.Canonicalize() // or else it stays as it is
	return unique.Make(string(text)).Value()
}

// decodeOTLP puts the span into a record of its own, since pdata reads nothing smaller.
func decodeOTLP(span []byte) (_ ptrace.Span, processID string, _ error) {
	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(fmt.Appendf(nil, `{"resourceSpans":[{"scopeSpans":[{"spans":[%s]}]}]}`, span))
	if err != nil {
		return ptrace.Span{}, "", err
	}
	return traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0), "", nil
}
