package front

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/suggest"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// jsonCodec replaces connect's, which ignores a misspelt field or priority, and whose
// errors quote the value that they are about. That may be a witness.
type jsonCodec string

func (c jsonCodec) Name() string { return string(c) }

func (jsonCodec) Marshal(message any) ([]byte, error) {
	return protojson.Marshal(message.(proto.Message))
}

func (jsonCodec) Unmarshal(data []byte, message any) error {
	request := message.(proto.Message)
	if protojson.Unmarshal(data, request) == nil {
		return nil
	}
	if !jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true)) {
		return cmp.Or(inputfile.CheckJSON(data), errors.New("it is not valid UTF-8"))
	}
	strict, err := toProtoJSON(data, request.ProtoReflect().Descriptor(), "")
	if err != nil {
		return err
	}
	if protojson.Unmarshal(strict, request) != nil {
		return errors.New("it is not the JSON of this request: a field is given twice, or with another that excludes it")
	}
	return nil
}

var fieldName = regexp.MustCompile(`^\w{1,40}$`)

// toProtoJSON rewrites the forms that the API takes beyond protobuf's own. Its error has the path of the field at fault.
func toProtoJSON(text []byte, message protoreflect.MessageDescriptor, prefix string) ([]byte, error) {
	var members map[string]jsontext.Value
	if json.Unmarshal(text, &members) != nil || members == nil {
		return nil, fmt.Errorf("%s must be an object, with each field once", cmp.Or(strings.TrimSuffix(prefix, "."), "the request"))
	}
	fields := message.Fields()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		field := cmp.Or(fields.ByJSONName(name), fields.ByTextName(name))
		if field == nil && !fieldName.MatchString(name) {
			return nil, fmt.Errorf("%s has an unknown field", cmp.Or(strings.TrimSuffix(prefix, "."), "the request"))
		} else if field == nil {
			var known []string
			for i := range fields.Len() {
				known = append(known, fields.Get(i).JSONName())
			}
			return nil, fmt.Errorf("unknown field %q%s", prefix+name, suggest.Hint(name, known))
		}
		var err error
		if members[name], err = toProtoValue(members[name], field, prefix+name); err != nil {
			return nil, err
		}
	}
	return json.Marshal(members)
}

func toProtoValue(value jsontext.Value, field protoreflect.FieldDescriptor, path string) (_ []byte, err error) {
	switch kind := value.Kind(); {
	case field.IsList() && field.Message() != nil && kind == '[':
		var list []jsontext.Value
		if json.Unmarshal(value, &list) != nil {
			break
		}
		for i := range list {
			if list[i], err = toProtoJSON(list[i], field.Message(), fmt.Sprintf("%s[%d].", path, i)); err != nil {
				return nil, err
			}
		}
		return json.Marshal(list)
	case isTime(field):
		var text string
		_ = json.Unmarshal(value, &text) // anything else is no duration
		if length, err := time.ParseDuration(text); err == nil {
			return json.Marshal(time.Now().Add(length).UTC())
		}
	case field.Message() != nil && !field.IsList() && kind != 'n':
		return toProtoJSON(value, field.Message(), path+".")
	case holdsJSON(field) && (kind == '{' || kind == '['):
		return json.Marshal(string(value)) // which keeps every digit of a large number
	}
	alone := fmt.Appendf(nil, "{%q: %s}", field.JSONName(), []byte(value))
	if protojson.Unmarshal(alone, dynamicpb.NewMessage(field.ContainingMessage())) != nil {
		return nil, fmt.Errorf("field %s must be %s", path, expected(field))
	}
	return value, nil
}

func isTime(field protoreflect.FieldDescriptor) bool {
	return field.Message() != nil && field.Message().FullName() == "google.protobuf.Timestamp"
}

func holdsJSON(field protoreflect.FieldDescriptor) bool {
	return strings.HasSuffix(string(field.Name()), "json")
}

func expected(field protoreflect.FieldDescriptor) string {
	switch kind := field.Kind(); {
	case field.IsList():
		return "a list"
	case isTime(field):
		return `a time such as "2030-01-31T12:00:00Z", or a duration such as "90s"`
	case holdsJSON(field):
		return "a JSON object or list, or its text in a string"
	case kind == protoreflect.EnumKind:
		var names []string
		for i := 1; i < field.Enum().Values().Len(); i++ {
			names = append(names, string(field.Enum().Values().Get(i).Name()))
		}
		return "one of " + strings.Join(names, ", ")
	case kind == protoreflect.BytesKind:
		return "a string in base64"
	case kind == protoreflect.StringKind:
		return "a string"
	case kind == protoreflect.BoolKind:
		return "true or false"
	}
	return "a whole number that fits " + field.Kind().String()
}
