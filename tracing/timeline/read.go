package timeline

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/tracing/internal/otlp"
)

// maxRecordSize bounds one JSON value of a file, which is read whole.
const maxRecordSize = 16 << 20

var errRecordTooLarge = fmt.Errorf("it is over the limit of %d MiB", maxRecordSize>>20)

// FromSpans indexes spans that have ended, such as a tracing.Session records.
func FromSpans(spans []sdktrace.ReadOnlySpan) (*Trace, error) {
	b := newBuilder()
	for _, s := range spans {
		b.add(otlp.FromSpan(s))
	}
	return b.finish()
}

// ReadFile is [Read] for a file or a pipe. Its error names the file.
func ReadFile(path string) (*Trace, error) {
	f, _, err := inputfile.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	defer func() { _ = f.Close() }()
	t, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// Read reads OTLP JSON in UTF-8 or UTF-16: any number of records, each of up to
// 16 MiB, usually one to a line. It leaves out a last record that a crash has
// cut short, and the report then says so.
func Read(r io.Reader) (*Trace, error) {
	raw := bufio.NewReader(r)
	head, _ := raw.Peek(inputfile.HeadSize)
	if kind := inputfile.Describe(head); kind != inputfile.Trace && kind != inputfile.OtherJSON {
		return nil, inputfile.WrongKind(head, inputfile.Trace)
	}
	limited := &io.LimitedReader{R: inputfile.Text(raw)}
	decoder, b := json.NewDecoder(limited), newBuilder()
	for record := 1; ; record++ {
		var traces otlp.Traces
		limited.N = maxRecordSize
		err := decoder.Decode(&traces)
		cut := errors.Is(err, io.ErrUnexpectedEOF)
		switch {
		case err != nil && limited.N == 0:
			return nil, fmt.Errorf("record %d: %w", record, errRecordTooLarge)
		case cut && len(b.spans) == 0:
			return nil, errors.New("it is cut short before its first span")
		case cut || errors.Is(err, io.EOF):
			t, err := b.finish()
			if err != nil {
				return nil, err
			}
			t.cut = cut
			return t, nil
		case err != nil:
			return nil, fmt.Errorf("record %d is not OTLP JSON: %w", record, inputfile.Cause(err))
		}
		for _, resource := range traces.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, s := range scope.Spans {
					b.add(s)
				}
			}
		}
	}
}
