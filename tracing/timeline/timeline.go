// Package timeline says where the time in a program's own spans went, as the
// command `provegraph timeline` does for a file.
package timeline

import (
	"io"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/provegraph/provegraph/internal/timeline"
)

// A Trace is a run's spans, indexed for analysis.
type Trace struct{ trace *timeline.Trace }

// A Report is the analysis of a trace.
type Report struct{ report *timeline.Report }

// FromSpans indexes spans that have ended, such as a tracing.Session records.
func FromSpans(spans []sdktrace.ReadOnlySpan) (*Trace, error) {
	trace, err := timeline.FromSpans(spans)
	if err != nil {
		return nil, err
	}
	return &Trace{trace}, nil
}

// Analyze computes the report.
func (t *Trace) Analyze() *Report { return &Report{t.trace.Analyze()} }

// WriteText writes the whole report as tables.
func (r *Report) WriteText(w io.Writer) error { return r.report.WriteText(w) }
