package otlp

import (
	"encoding/json"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/trace"
)

// jaegerSpan is a span as Jaeger's own download has it. Its times are in microseconds.
type jaegerSpan struct {
	TraceID, SpanID, ProcessID, OperationName string
	StartTime, Duration                       pcommon.Timestamp
	References                                []struct{ RefType, SpanID string }
	Tags                                      []jaegerTag
	Logs                                      []struct {
		Timestamp pcommon.Timestamp
		Fields    []jaegerTag
	}
}

type jaegerTag struct {
	Key, Type string
	Value     any
}

func decodeJaeger(text []byte) (_ ptrace.Span, processID string, _ error) {
	var j jaegerSpan
	err := json.Unmarshal(text, &j)
	traceID, _ := trace.TraceIDFromHex(j.TraceID) // the span's own ID is enough to tell it from others
	s := ptrace.NewSpan()
	s.SetTraceID(pcommon.TraceID(traceID))
	s.SetSpanID(spanID(j.SpanID))
	s.SetName(j.OperationName)
	s.SetStartTimestamp(1000 * j.StartTime)
	s.SetEndTimestamp(1000 * (j.StartTime + j.Duration))
	for _, r := range j.References {
		if r.RefType == "CHILD_OF" && s.ParentSpanID().IsEmpty() {
			s.SetParentSpanID(spanID(r.SpanID))
		}
	}
	putTags(s.Attributes(), j.Tags)
	if failed, ok := s.Attributes().Get("error"); ok && failed.Bool() {
		s.Status().SetCode(ptrace.StatusCodeError)
	}
	if reason, ok := s.Attributes().Get("otel.status_description"); ok {
		s.Status().SetMessage(reason.Str())
	}
	for _, log := range j.Logs {
		event := s.Events().AppendEmpty()
		event.SetTimestamp(1000 * log.Timestamp)
		putTags(event.Attributes(), log.Fields)
	}
	return s, j.ProcessID, err
}

func spanID(text string) pcommon.SpanID {
	id, _ := trace.SpanIDFromHex(text) // or else it is empty
	return pcommon.SpanID(id)
}

func putTags(into pcommon.Map, tags []jaegerTag) {
	const most = 1024 // far more than a span has, and each is put in by a search
	for _, tag := range tags[:min(len(tags), most)] {
		value := into.PutEmpty(tag.Key)
		_ = value.FromRaw(tag.Value) // it takes all that JSON gives
		if tag.Type == "int64" {
			value.SetInt(int64(value.Double()))
		}
	}
}
