package otlp

import "encoding/json"

// jaegerSpan is a span as Jaeger's own download has it. Its times are in microseconds.
type jaegerSpan struct {
	TraceID, SpanID, OperationName string
	StartTime, Duration            Int
	References                     []struct{ RefType, TraceID, SpanID string }
	Tags                           []jaegerTag
	Logs                           []struct {
		Timestamp Int
		Fields    []jaegerTag
	}
}

type jaegerTag struct {
	Key, Type string
	Value     json.RawMessage
}

func (j jaegerSpan) convert() Span {
	s := Span{
		TraceID: j.TraceID, SpanID: j.SpanID, Name: j.OperationName, Attributes: attributesOf(j.Tags),
		Start: 1000 * j.StartTime, End: 1000 * (j.StartTime + j.Duration),
	}
	for _, r := range j.References {
		if r.RefType == "CHILD_OF" && s.ParentSpanID == "" {
			s.ParentSpanID = r.SpanID
		}
	}
	for _, tag := range j.Tags {
		if tag.Key == "error" && string(tag.Value) == "true" {
			s.Status.Code = StatusError
		}
	}
	for _, log := range j.Logs {
		s.Events = append(s.Events, Event{Time: 1000 * log.Timestamp, Attributes: attributesOf(log.Fields)})
	}
	return s
}

// attributesOf leaves a value empty if it is not of its tag's type.
func attributesOf(tags []jaegerTag) []KeyValue {
	attributes := make([]KeyValue, len(tags))
	for i, tag := range tags {
		var v Value
		var err error
		switch tag.Type {
		case "string":
			err = json.Unmarshal(tag.Value, &v.String)
		case "bool":
			err = json.Unmarshal(tag.Value, &v.Bool)
		case "int64":
			err = json.Unmarshal(tag.Value, &v.Int)
		case "float64":
			err = json.Unmarshal(tag.Value, &v.Double)
		}
		if attributes[i].Key = tag.Key; err == nil {
			attributes[i].Value = v
		}
	}
	return attributes
}

// Strings returns a list of strings. Jaeger gives one back as the text of its JSON.
func (v Value) Strings() (list []string) {
	if v.String != nil && json.Unmarshal([]byte(*v.String), &list) != nil {
		return nil
	}
	if v.Array != nil {
		for _, element := range v.Array.Values {
			if element.String != nil {
				list = append(list, *element.String)
			}
		}
	}
	return list
}
