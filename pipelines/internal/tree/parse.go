package tree

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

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
		return parseTOML(text)
	}
	m, err := settings(parseYAML(text))
	if err != nil {
		if m, err := parseTOML(text); err == nil {
			return m, nil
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

func parseTOML(text []byte) (Map, error) {
	var m Map
	err := toml.Unmarshal(text, &m)
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := e.Position()
		path := strings.Join(e.Key(), ".")
		if path != "" {
			path = Child(tableAt(text, line), path)
		}
		return nil, errorf(path, "line %d: %s", line, strings.TrimPrefix(e.Error(), "toml: "))
	}
	return m, cmp.Or(err, checkLimits(m, 0))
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

// checkLimits does for TOML what the other formats' readers do as they go.
func checkLimits(value any, level int) (err error) {
	if level > maxDepth {
		return errTooDeep
	}
	switch value := value.(type) {
	case Map:
		for key, v := range value {
			if len(key) > maxKey {
				return errLongKey
			}
			err = cmp.Or(err, checkLimits(v, level+1))
		}
	case []any:
		for _, v := range value {
			err = cmp.Or(err, checkLimits(v, level+1))
		}
	}
	return err
}

func parseJSON(text []byte) (any, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	var whole json.RawMessage
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &whole)); ok {
		return nil, fmt.Errorf("line %d: it is not JSON: %w", lineAt(text, max(int(e.Offset)-1, 0)), e)
	}
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	return jsonValue(d, "", 0)
}

// jsonValue reads by tokens, since Unmarshal lets a duplicate key win.
func jsonValue(d *json.Decoder, path string, level int) (any, error) {
	if level > maxDepth {
		return nil, errTooDeep
	}
	token, err := d.Token()
	switch token {
	case json.Delim('{'):
		m := Map{}
		for d.More() {
			if token, err = d.Token(); err != nil {
				return nil, err
			}
			key := fmt.Sprint(token)
			if len(key) > maxKey {
				return nil, errLongKey
			}
			if _, twice := m[key]; twice {
				return nil, &Error{Child(path, key), errDuplicate}
			}
			if m[key], err = jsonValue(d, Child(path, key), level+1); err != nil {
				return nil, err
			}
		}
		_, err = d.Token()
		return m, err
	case json.Delim('['):
		list := []any{}
		for d.More() {
			v, err := jsonValue(d, element(path, len(list)), level+1)
			if err != nil {
				return nil, err
			}
			list = append(list, v)
		}
		_, err = d.Token()
		return list, err
	}
	if number, ok := token.(json.Number); ok {
		return scalar(number.String()), nil
	}
	return token, err
}

// Read is [Parse] for a reader, of which it takes no more than the limit.
func Read(r io.Reader, extension string) (Map, error) {
	text, err := inputfile.ReadAtMost(r, -1, maxBytes)
	if err != nil {
		return nil, err
	}
	return Parse(text, extension)
}
