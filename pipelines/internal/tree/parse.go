package tree

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	koanftoml "github.com/knadh/koanf/parsers/toml/v2"
	"github.com/pelletier/go-toml/v2"

	"github.com/provegraph/provegraph/internal/inputfile"
)

// Parse reads UTF-8 text in the format that a file's extension names. With any
// other extension it takes YAML, which includes JSON, or else TOML.
func Parse(text []byte, extension string) (Map, error) {
	m, err := parseAs(text, extension)
	if err != nil && !errors.Is(err, errDuplicate) {
		for _, slip := range slips {
			if at := slip.pattern.FindIndex(text); at != nil && (!slip.yamlOnly || errors.Is(err, errNotYAML)) {
				return nil, fmt.Errorf("line %d %s", lineAt(text, at[0]), slip.advice)
			}
		}
	}
	return m, err
}

// slips are what copying and pasting leaves in a file. They are hard to see,
// and the parsers' own words for them do not help.
var slips = []struct {
	pattern  *regexp.Regexp
	yamlOnly bool
	advice   string
}{
	{regexp.MustCompile("(?m)^```"), false, "is a Markdown fence: delete it"},
	{regexp.MustCompile(`(?m)(^ *|[:=] *)\x{a0}`), false, "has a no-break space: type a plain one"},
	{regexp.MustCompile(`(?m)^ *\t+ *[^\s#]`), true, "is indented with a tab, and YAML takes only spaces"},
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

func parseAs(text []byte, extension string) (Map, error) {
	switch strings.ToLower(extension) {
	case ".yaml", ".yml":
		return settings(parseYAML(text))
	case ".json":
		return settings(parseJSON(text))
	case ".toml":
		return settings(parseTOML(text))
	}
	m, err := settings(parseYAML(text))
	if err != nil {
		if m, err := settings(parseTOML(text)); err == nil {
			return m, nil
		}
		if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && errors.Is(err, errNotYAML) {
			return nil, cmp.Or(inputfile.CheckJSON(text), err)
		}
	}
	return m, err
}

func settings(value any, err error) (Map, error) {
	m, ok := value.(Map)
	if err == nil && !ok && value != nil {
		err = fmt.Errorf("it holds %s, not keys with values", describe(value))
	}
	return m, err
}

func parseTOML(text []byte) (any, error) {
	m, err := koanftoml.Parser().Unmarshal(text)
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := e.Position()
		path := strings.Join(e.Key(), ".")
		if path != "" {
			path = Child(tableAt(text, line), path)
		}
		return nil, errorf(path, "line %d: %s", line, strings.TrimPrefix(e.Error(), "toml: "))
	}
	if err != nil {
		return nil, err
	}
	return normalize(m, 0)
}

var tableHeader = regexp.MustCompile(`^\s*\[+\s*([\w.-]+)\s*\]`)

// tableAt returns the table that the keys on a line of TOML are relative to.
func tableAt(text []byte, line int) string {
	lines := bytes.Split(text, []byte("\n"))
	for i := min(line, len(lines)) - 1; i >= 0; i-- {
		switch header := tableHeader.FindSubmatch(lines[i]); {
		case header == nil:
		case i == line-1: // a header has its whole path
			return ""
		default:
			return string(header[1])
		}
	}
	return ""
}

// normalize does for TOML and JSON what the reader of YAML does as it goes: it
// checks the limits, and gives numbers their types.
func normalize(value any, level int) (_ any, err error) {
	if level > maxDepth {
		return nil, errTooDeep
	}
	switch value := value.(type) {
	case json.Number:
		return scalar(value.String()), nil
	case Map:
		for key, v := range value {
			if len(key) > maxKey {
				return nil, errLongKey
			}
			if value[key], err = normalize(v, level+1); err != nil {
				return nil, err
			}
		}
	case []any:
		for i, v := range value {
			if value[i], err = normalize(v, level+1); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

// parseJSON does not use koanf's parser, which rounds every number to a float64
// and lets a duplicate key win.
func parseJSON(text []byte) (value any, err error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := cmp.Or(inputfile.CheckJSON(text), decoder.Decode(&value)); err != nil {
		return nil, err
	}
	if value, err = normalize(value, 0); err != nil {
		return nil, err
	}
	// The syntax is good, so only a duplicate can be at fault.
	if e, ok := errors.AsType[*jsontext.SyntacticError](inputfile.JSONTokens(text).SkipValue()); ok {
		return nil, &Error{pathIn(value, slices.Collect(e.JSONPointer.Tokens())), errDuplicate}
	}
	return value, nil
}

// Read is [Parse] for a reader, of which it takes no more than the limit.
func Read(r io.Reader, extension string) (Map, error) {
	text, err := inputfile.ReadAtMost(r, -1, maxBytes)
	if err != nil {
		return nil, err
	}
	return Parse(text, extension)
}
