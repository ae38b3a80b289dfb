package front

import (
	"errors"
	"regexp"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// jsonCodec replaces connect's, which ignores a misspelt field or priority, and whose
// errors quote the value that they are about. That may be a witness.
type jsonCodec string

// harmless is as much of an error of protojson's as holds no value.
var harmless = regexp.MustCompile(`\(line \d+:\d+\)(: (unknown field "\w{1,40}"|invalid value for \w+ field \w+))?`)

func (c jsonCodec) Name() string { return string(c) }

func (jsonCodec) Marshal(message any) ([]byte, error) {
	return protojson.Marshal(message.(proto.Message))
}

func (jsonCodec) Unmarshal(data []byte, message any) error {
	if err := protojson.Unmarshal(data, message.(proto.Message)); err != nil {
		return errors.New(strings.TrimSpace("it is not the JSON of this request " + harmless.FindString(err.Error())))
	}
	return nil
}
