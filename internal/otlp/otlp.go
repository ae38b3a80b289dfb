// Package otlp writes and reads trace files, which hold OTLP's JSON. The
// Collector's pdata has that encoding. Protobuf's own differs in its IDs.
package otlp

import (
	"bytes"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// Line returns a line of a trace file, for at least one span of one provider.
func Line(spans []sdktrace.ReadOnlySpan) ([]byte, error) {
	traces, scopes := ptrace.NewTraces(), map[string]ptrace.ScopeSpans{}
	process := traces.ResourceSpans().AppendEmpty()
	putAll(process.Resource().Attributes(), spans[0].Resource().Attributes())
	for _, s := range spans {
		scope := s.InstrumentationScope()
		group, seen := scopes[scope.Name]
		if !seen {
			group = process.ScopeSpans().AppendEmpty()
			group.Scope().SetName(scope.Name)
			group.Scope().SetVersion(scope.Version)
			scopes[scope.Name] = group
		}
		Copy(group.Spans().AppendEmpty(), s)
	}
	text, err := new(ptrace.JSONMarshaler).MarshalTraces(traces)
	return append(bytes.ToValidUTF8(text, []byte("\uFFFD")), '\n'), err
}

var statusCodes = map[codes.Code]ptrace.StatusCode{codes.Ok: ptrace.StatusCodeOk, codes.Error: ptrace.StatusCodeError}

// Copy fills out from a span that has ended.
func Copy(out ptrace.Span, s sdktrace.ReadOnlySpan) {
	out.SetTraceID(pcommon.TraceID(s.SpanContext().TraceID()))
	out.SetSpanID(pcommon.SpanID(s.SpanContext().SpanID()))
	out.SetParentSpanID(pcommon.SpanID(s.Parent().SpanID()))
	out.TraceState().FromRaw(s.SpanContext().TraceState().String())
	out.SetName(s.Name())
	out.SetKind(ptrace.SpanKind(s.SpanKind()))
	out.SetStartTimestamp(pcommon.NewTimestampFromTime(s.StartTime()))
	out.SetEndTimestamp(pcommon.NewTimestampFromTime(s.EndTime()))
	out.Status().SetCode(statusCodes[s.Status().Code])
	out.Status().SetMessage(s.Status().Description)
	putAll(out.Attributes(), s.Attributes())
	for _, e := range s.Events() {
		event := out.Events().AppendEmpty()
		event.SetName(e.Name)
		event.SetTimestamp(pcommon.NewTimestampFromTime(e.Time))
		putAll(event.Attributes(), e.Attributes)
	}
	for _, l := range s.Links() {
		link := out.Links().AppendEmpty()
		link.SetTraceID(pcommon.TraceID(l.SpanContext.TraceID()))
		link.SetSpanID(pcommon.SpanID(l.SpanContext.SpanID()))
		putAll(link.Attributes(), l.Attributes)
	}
}

func putAll(into pcommon.Map, attributes []attribute.KeyValue) {
	into.EnsureCapacity(len(attributes))
	for _, a := range attributes {
		value := into.PutEmpty(string(a.Key))
		if a.Value.Type() == attribute.STRINGSLICE {
			list := value.SetEmptySlice()
			for _, text := range a.Value.AsStringSlice() {
				list.AppendEmpty().SetStr(text)
			}
		} else if value.FromRaw(a.Value.AsInterface()) != nil {
			value.SetStr(a.Value.String()) // a list of numbers, which the schema has none of
		}
	}
}
