package otlp

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// FromSpans groups the spans of one provider by scope. There must be at least one.
func FromSpans(spans []sdktrace.ReadOnlySpan) Traces {
	var r ResourceSpans
	r.Resource.Attributes = fromAttributes(spans[0].Resource().Attributes())
	for _, s := range spans {
		scope := Scope{s.InstrumentationScope().Name, s.InstrumentationScope().Version}
		i := slices.IndexFunc(r.ScopeSpans, func(g ScopeSpans) bool { return g.Scope == scope })
		if i < 0 {
			i, r.ScopeSpans = len(r.ScopeSpans), append(r.ScopeSpans, ScopeSpans{Scope: scope})
		}
		r.ScopeSpans[i].Spans = append(r.ScopeSpans[i].Spans, FromSpan(s))
	}
	return Traces{[]ResourceSpans{r}}
}

// FromSpan converts a span that has ended.
func FromSpan(s sdktrace.ReadOnlySpan) Span {
	c := s.SpanContext()
	out := Span{
		TraceID: c.TraceID().String(), SpanID: c.SpanID().String(), TraceState: c.TraceState().String(),
		Name: s.Name(), Kind: Enum(s.SpanKind()), Start: Int(s.StartTime().UnixNano()), End: Int(s.EndTime().UnixNano()),
		Attributes: fromAttributes(s.Attributes()),
	}
	if s.Parent().HasSpanID() {
		out.ParentSpanID = s.Parent().SpanID().String()
	}
	for _, e := range s.Events() {
		out.Events = append(out.Events, Event{Int(e.Time.UnixNano()), e.Name, fromAttributes(e.Attributes)})
	}
	for _, l := range s.Links() {
		out.Links = append(out.Links, Link{l.SpanContext.TraceID().String(), l.SpanContext.SpanID().String(), fromAttributes(l.Attributes)})
	}
	switch s.Status().Code { // the API numbers these the other way round
	case codes.Ok:
		out.Status.Code = StatusOK
	case codes.Error:
		out.Status = Status{s.Status().Description, StatusError}
	case codes.Unset:
	}
	return out
}

func fromAttributes(attributes []attribute.KeyValue) []KeyValue {
	out := make([]KeyValue, len(attributes))
	for i, a := range attributes {
		out[i] = KeyValue{string(a.Key), fromValue(a.Value)}
	}
	return out
}

func fromValue(v attribute.Value) Value {
	switch v.Type() {
	case attribute.STRING:
		return Value{String: new(v.AsString())}
	case attribute.BOOL:
		return Value{Bool: new(v.AsBool())}
	case attribute.INT64:
		return Value{Int: new(Int(v.AsInt64()))}
	case attribute.FLOAT64:
		return Value{Double: new(Double(v.AsFloat64()))}
	case attribute.STRINGSLICE:
		return fromSlice(v.AsStringSlice(), attribute.StringValue)
	case attribute.BOOLSLICE:
		return fromSlice(v.AsBoolSlice(), attribute.BoolValue)
	case attribute.INT64SLICE:
		return fromSlice(v.AsInt64Slice(), attribute.Int64Value)
	case attribute.FLOAT64SLICE:
		return fromSlice(v.AsFloat64Slice(), attribute.Float64Value)
	default:
		return Value{String: new(v.String())}
	}
}

func fromSlice[T any](elements []T, value func(T) attribute.Value) Value {
	values := make([]Value, len(elements))
	for i, e := range elements {
		values[i] = fromValue(value(e))
	}
	return Value{Array: &Array{values}}
}
