// Package otlp is the JSON encoding of OTLP traces, as trace files hold it.
//
// It differs from protobuf's standard JSON mapping, in which IDs are base64
// and not hex, so the generated OTLP types can neither write nor read it.
package otlp

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
)

// Traces is one line of a trace file.
type Traces struct {
	ResourceSpans []ResourceSpans `json:"resourceSpans"`
}

// ResourceSpans are the spans of one process.
type ResourceSpans struct {
	Resource struct {
		Attributes []KeyValue `json:"attributes,omitempty"`
	} `json:"resource"`
	ScopeSpans []ScopeSpans `json:"scopeSpans"`
}

// ScopeSpans are the spans of one library.
type ScopeSpans struct {
	Scope Scope  `json:"scope"`
	Spans []Span `json:"spans"`
}

// Scope names a library.
type Scope struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
}

// Span is a span. Its IDs are hex, and its times nanoseconds since 1970.
type Span struct {
	TraceID      string     `json:"traceId"`
	SpanID       string     `json:"spanId"`
	TraceState   string     `json:"traceState,omitempty"`
	ParentSpanID string     `json:"parentSpanId,omitempty"`
	Name         string     `json:"name"`
	Kind         Enum       `json:"kind"`
	Start        Int        `json:"startTimeUnixNano"`
	End          Int        `json:"endTimeUnixNano"`
	Attributes   []KeyValue `json:"attributes,omitempty"`
	Events       []Event    `json:"events,omitempty"`
	Links        []Link     `json:"links,omitempty"`
	Status       Status     `json:"status,omitzero"`
}

// Event is a moment in a span.
type Event struct {
	Time       Int        `json:"timeUnixNano"`
	Name       string     `json:"name"`
	Attributes []KeyValue `json:"attributes,omitempty"`
}

// Link refers to another span.
type Link struct {
	TraceID    string     `json:"traceId"`
	SpanID     string     `json:"spanId"`
	Attributes []KeyValue `json:"attributes,omitempty"`
}

// Status says how a span ended.
type Status struct {
	Message string `json:"message,omitempty"`
	Code    Enum   `json:"code,omitempty"`
}

// The values of [Status.Code].
const (
	StatusOK    Enum = 1
	StatusError Enum = 2
)

// KeyValue is an attribute.
type KeyValue struct {
	Key   string `json:"key"`
	Value Value  `json:"value"`
}

// Value has at most one field set.
type Value struct {
	String *string `json:"stringValue,omitempty"`
	Bool   *bool   `json:"boolValue,omitempty"`
	Int    *Int    `json:"intValue,omitempty"`
	Double *Double `json:"doubleValue,omitempty"`
	Array  *Array  `json:"arrayValue,omitempty"`
}

// Array is a list of values.
type Array struct {
	Values []Value `json:"values"`
}

// Int is written as a string, and read from a string or a number.
type Int int64

// MarshalText implements [encoding.TextMarshaler].
func (i Int) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(i), 10), nil }

// UnmarshalJSON implements [json.Unmarshaler].
func (i *Int) UnmarshalJSON(text []byte) error {
	v, err := strconv.ParseInt(string(bytes.Trim(text, `"`)), 10, 64)
	if err != nil && string(text) != "null" {
		return errors.New("a time or an intValue is not a 64-bit integer")
	}
	*i = Int(v)
	return nil
}

// Enum is written as a number. Of the names that some writers use instead, it
// knows only that of [StatusError].
type Enum int

// UnmarshalJSON implements [json.Unmarshaler].
func (e *Enum) UnmarshalJSON(text []byte) error {
	v, _ := strconv.Atoi(string(bytes.Trim(text, `"`)))
	if *e = Enum(v); string(text) == `"STATUS_CODE_ERROR"` {
		*e = StatusError
	}
	return nil
}

// Double is a number, or the string "NaN", "Infinity" or "-Infinity".
type Double float64

// MarshalJSON implements [json.Marshaler].
func (d Double) MarshalJSON() ([]byte, error) {
	f := float64(d)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return json.Marshal(strings.NewReplacer("+", "", "Inf", "Infinity").Replace(strconv.FormatFloat(f, 'g', -1, 64)))
	}
	return json.Marshal(f)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (d *Double) UnmarshalJSON(text []byte) error {
	v, err := strconv.ParseFloat(string(bytes.Trim(text, `"`)), 64)
	if err != nil {
		return errors.New("a doubleValue is not a number")
	}
	*d = Double(v)
	return nil
}
