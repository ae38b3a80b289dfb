package timeline

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"go.opentelemetry.io/collector/pdata/ptrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/otlp"
)

// FromSpans indexes spans that have ended, such as a tracing.Session records.
func FromSpans(spans []sdktrace.ReadOnlySpan) (*Trace, error) {
	b := newBuilder()
	for _, s := range spans {
		converted := ptrace.NewSpan()
		otlp.Copy(converted, s)
		b.add(converted, new(string))
	}
	return b.finish()
}

// ReadFile is [Read] for a file or a pipe. Its error names the file.
func ReadFile(path string) (*Trace, error) {
	t, err := inputfile.Read(path, func(r io.Reader, _ int64) (*Trace, error) { return Read(r) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// Read reads OTLP JSON in UTF-8 or UTF-16: any number of records, usually one to a
// line, or a list of them. It also reads what Jaeger's page and its API give. A span may have 1 MiB. If a crash has cut the text
// short, the spans before the cut count, and the report says so.
func Read(r io.Reader) (*Trace, error) {
	raw := bufio.NewReader(r)
	head, _ := raw.Peek(inputfile.HeadSize)
	kind := inputfile.Describe(head)
	if kind != inputfile.List && kind != inputfile.OtherJSON {
		return nil, inputfile.WrongKind(head, "a trace in OTLP JSON")
	}
	b := newBuilder()
	err := otlp.Read(inputfile.Text(raw), b.add)
	cut := errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case cut && len(b.spans) == 0:
		return nil, errors.New("it is cut short before its first span")
	case err != nil && !cut:
		return nil, err
	}
	t, err := b.finish()
	if err != nil {
		return nil, err
	}
	t.cut = cut
	return t, nil
}
