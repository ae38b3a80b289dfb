package pipelines

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/provegraph/provegraph/internal/inputfile"
)

// Limits on a file, far above any real configuration.
const (
	maxBytes  = 64 << 10
	maxDepth  = 32
	maxKey    = 256     // bytes
	maxValues = 100_000 // with YAML's aliases expanded
)

// settings holds scalars, nils, lists and further settings.
type settings = map[string]any

// parseFile reads the format that an extension names, or else YAML. TOML
// becomes JSON, which is YAML too, so that all three meet the same checks.
func parseFile(text []byte, extension string) (value any, err error) {
	switch strings.ToLower(extension) {
	case ".toml":
		err = toml.Unmarshal(text, &value)
		if e, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := e.Position()
			return nil, explainSyntax(text, fmt.Errorf("line %d: %w", line, err))
		}
		if exceeds(value, maxDepth) { // which would take much stack to write
			return nil, errTooDeep
		}
		if err == nil {
			text, err = json.Marshal(value)
		}
	case ".json":
		if len(bytes.TrimSpace(text)) == 0 {
			return nil, nil
		}
		if err = inputfile.CheckJSON(text); err == nil { // YAML lacks JSON's tabs and some of its escapes
			err = (*jsontext.Value)(&text).Format(jsontext.AllowDuplicateNames(true))
		}
	}
	if err != nil {
		return nil, err
	}
	return parseYAML(text)
}

var errTooDeep = fmt.Errorf("it is nested more than %d deep", maxDepth)

// exceeds reports whether a value has anything below so many levels.
func exceeds(value any, levels int) bool {
	items, _ := value.([]any)
	if table, ok := value.(settings); ok {
		items = slices.Collect(maps.Values(table))
	}
	return levels < 0 || slices.ContainsFunc(items, func(item any) bool { return exceeds(item, levels-1) })
}

// slip matches what copying and pasting leaves in a file. It is hard to see, and the parsers' words for it do not help.
var slip = regexp.MustCompile(`(?m)^(\x60{3})|(?:^|[:=]) *(\x{a0})|^ *(\t)+ *[^\s#]`)

func explainSyntax(text []byte, err error) error {
	at := slip.FindSubmatchIndex(text)
	for i, name := range []string{"a Markdown fence", "a no-break space", "a tab for indentation"} {
		if at != nil && at[2*i+2] >= 0 {
			return fmt.Errorf("%w (line %d has %s)", err, 1+bytes.Count(text[:at[0]], []byte("\n")), name)
		}
	}
	return err
}

// parseValue reads a value from a variable or the command line: a list or map in
// YAML's flow style, "null", or else the text as it is.
func parseValue(text string) (any, error) {
	text = strings.TrimSpace(text)
	if text == "null" || exact.MatchString(text) || strings.IndexAny(text, `[{"'`) == 0 {
		return parseYAML([]byte(text))
	}
	return text, nil
}

// exact matches the scalars that lose nothing by getting a type. Any other stays
// text until its field is known, since YAML would read 010 as 8 and 1.10 as 1.1.
var exact = regexp.MustCompile(`^(true|false|0|-?[1-9]\d{0,17})$`)

func parseYAML(text []byte) (value any, _ error) {
	decoder, budget := yaml.NewDecoder(bytes.NewReader(text)), yamlBudget(maxValues)
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return value, nil
		case err != nil:
			return nil, explainSyntax(text, err)
		case document.Content[0].Tag == "!!null":
			continue
		case value != nil:
			return nil, fmt.Errorf("line %d: a second document starts, and there may be only one", document.Line)
		}
		if err := budget.prepare(document.Content[0], "", 0); err != nil {
			return nil, err
		}
		if err := document.Decode(&value); err != nil {
			return nil, err
		}
	}
}

// yamlBudget is how many more values there may be.
type yamlBudget int

// prepare checks the limits and the keys under n, and marks as text each key and each scalar that is not exact.
func (b *yamlBudget) prepare(n *yaml.Node, path string, level int) error {
	const bytesPerValue = 100 // so that aliases cannot multiply a long text either
	*b -= yamlBudget(1 + len(n.Value)/bytesPerValue)
	switch {
	case *b < 0:
		return fmt.Errorf("it has more than %d values", maxValues)
	case level > maxDepth:
		return errTooDeep
	case n.Kind == yaml.AliasNode:
		return b.prepare(n.Alias, path, level+1)
	case n.Kind == yaml.ScalarNode && n.Tag != "!!null" && !exact.MatchString(n.Value):
		n.Tag = "!!str"
	}
	seen := map[string]bool{}
	for i, item := range n.Content {
		var err error
		switch {
		case n.Kind == yaml.SequenceNode:
			err = b.prepare(item, fmt.Sprintf("%s[%d]", path, i), level+1)
		case i%2 == 1:
			err = b.prepare(item, child(path, n.Content[i-1].Value), level+1)
		case item.Kind != yaml.ScalarNode:
			err = errorAt(path, "line %d: a key must be a name", item.Line)
		case len(item.Value) > maxKey:
			err = fmt.Errorf("it has a key of more than %d bytes", maxKey)
		case seen[item.Value]:
			err = errorAt(child(path, item.Value), "duplicate key")
		case item.Tag != "!!merge":
			item.Tag = "!!str"
		}
		if err != nil {
			return err
		}
		seen[item.Value] = seen[item.Value] || i%2 == 0
	}
	return nil
}
