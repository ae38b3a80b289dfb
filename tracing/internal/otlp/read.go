package otlp

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/provegraph/provegraph/internal/inputfile"
)

// maxValueSize bounds a span, and each value that is skipped.
const maxValueSize = 1 << 20

// Read calls add for each span of any number of [Traces], which may be in a list, or of
// one of Jaeger's downloads.
// It holds one span at a time. The error for a text that is cut short wraps
// [io.ErrUnexpectedEOF].
func Read(text io.Reader, add func(Span)) error {
	limited := &io.LimitedReader{R: text}
	r := reader{decoder: json.NewDecoder(limited), limited: limited, add: add}
	for record := 1; ; record++ {
		start, err := r.token()
		switch {
		case err == io.EOF && limited.N > 0:
			return nil
		case err == nil && start == json.Delim('['):
			err = r.elements(pathToSpans)
		case err == nil:
			err = r.object(start, pathToSpans)
		}
		switch {
		case err == nil:
		case limited.N == 0:
			return fmt.Errorf("record %d has a span or a field over the limit of %d MiB", record, maxValueSize>>20)
		case err == io.EOF:
			return io.ErrUnexpectedEOF
		case errors.As(err, new(*json.SyntaxError)):
			// Its text quotes the file, which may be a circuit's secret input given by mistake.
			return fmt.Errorf("record %d is not OTLP JSON: it is not valid JSON", record)
		default:
			return fmt.Errorf("record %d is not OTLP JSON: %w", record, inputfile.Cause(err))
		}
	}
}

// pathToSpans names the nested lists of a record.
var pathToSpans = []string{"resourceSpans", "scopeSpans", "spans"}

type reader struct {
	decoder *json.Decoder
	limited *io.LimitedReader
	add     func(Span)
	jaeger  bool // the spans are in Jaeger's own form
}

func (r reader) token() (json.Token, error) {
	r.limited.N = maxValueSize
	return r.decoder.Token()
}

// object follows path through an object whose first token has been read.
func (r reader) object(start json.Token, path []string) error {
	if start != json.Delim('{') {
		return errors.New("it has no object where one belongs")
	}
	for {
		name, err := r.token()
		switch {
		case err != nil || name == json.Delim('}'):
			return err
		case len(path) == len(pathToSpans) && name == "result": // the envelope of Jaeger's API for OTLP
			if start, err = r.token(); err == nil {
				err = r.object(start, path)
			}
		case len(path) == len(pathToSpans) && (name == "data" || name == "spans"): // a download, or one of its traces
			err = reader{r.decoder, r.limited, r.add, true}.list(map[json.Token][]string{"data": {"spans"}}[name])
		case name == path[0]:
			err = r.list(path[1:])
		default:
			err = r.decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
}

func (r reader) list(path []string) error {
	switch start, err := r.token(); {
	case err != nil || start == nil:
		return err
	case start != json.Delim('['):
		return errors.New("it has no list where one belongs")
	}
	return r.elements(path)
}

// elements reads the rest of a list: of spans at the end of path, else of objects.
func (r reader) elements(path []string) error {
	for r.limited.N = maxValueSize; r.decoder.More(); r.limited.N = maxValueSize {
		if len(path) == 0 && r.jaeger {
			var span jaegerSpan
			if err := r.decoder.Decode(&span); err != nil {
				return err
			}
			r.add(span.convert())
			continue
		}
		if len(path) == 0 {
			var span Span
			if err := r.decoder.Decode(&span); err != nil {
				return err
			}
			r.add(span)
			continue
		}
		start, err := r.token()
		if err == nil {
			err = r.object(start, path)
		}
		if err != nil {
			return err
		}
	}
	_, err := r.decoder.Token()
	return err
}
