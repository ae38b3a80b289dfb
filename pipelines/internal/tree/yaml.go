package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Value reads a value from a variable or the command line: a list or map in
// YAML's flow style, "null", or else the text as it is.
func Value(text string) (any, error) {
	switch text = strings.TrimSpace(text); {
	case text == "null":
		return nil, nil
	case text != "" && strings.ContainsAny(text[:1], `[{"'`):
		return parseYAML([]byte(text))
	}
	return scalar(text), nil
}

// scalar gives text a type only if nothing is lost, so that 010 and 1.10 reach
// an option of type string as they were written.
func scalar(text string) any {
	if n, err := strconv.Atoi(text); err == nil && strconv.Itoa(n) == text {
		return n
	}
	if text == "true" || text == "false" {
		return text == "true"
	}
	return text
}

// parseYAML works from the library's nodes and does not use koanf's parser,
// which reads 010 as 8 and 1.10 as 1.1, ignores a second document, and gives no
// path for a duplicate key.
func parseYAML(text []byte) (value any, _ error) {
	decoder, budget := yaml.NewDecoder(bytes.NewReader(text)), yamlBudget(maxValues)
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return value, nil
		} else if err != nil {
			return nil, fmt.Errorf("%w: %s", errNotYAML, strings.TrimPrefix(err.Error(), "yaml: "))
		}
		next, err := budget.value(document.Content[0], "", 0)
		switch {
		case err != nil:
			return nil, err
		case next != nil && value != nil:
			return nil, fmt.Errorf("line %d: a second document starts, and there may be only one", document.Line)
		case next != nil:
			value = next
		}
	}
}

// yamlBudget is how many more values may be made.
type yamlBudget int

func (b *yamlBudget) value(n *yaml.Node, path string, level int) (any, error) {
	const bytesPerValue = 100 // so that aliases cannot multiply a long text either
	if *b -= yamlBudget(1 + len(n.Value)/bytesPerValue); *b < 0 {
		return nil, fmt.Errorf("it has more than %d values", maxValues)
	}
	if level > maxDepth {
		return nil, errTooDeep
	}
	switch {
	case n.Kind == yaml.AliasNode:
		return b.value(n.Alias, path, level+1)
	case n.Kind == yaml.MappingNode:
		return b.mapping(n, path, level)
	case n.Kind == yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			var err error
			if list[i], err = b.value(item, element(path, i), level+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	case n.Tag == "!!null":
		return nil, nil
	case n.Tag == "!!str":
		return n.Value, nil
	}
	return scalar(n.Value), nil
}

func (b *yamlBudget) mapping(n *yaml.Node, path string, level int) (Map, error) {
	m := Map{}
	var merged []any
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind != yaml.ScalarNode {
			return nil, errorf(path, "line %d: a key must be a name", key.Line)
		}
		if len(key.Value) > maxKey {
			return nil, errLongKey
		}
		value, err := b.value(n.Content[i+1], Child(path, key.Value), level+1)
		if err != nil {
			return nil, err
		}
		if _, twice := m[key.Value]; twice {
			return nil, errorf(Child(path, key.Value), "line %d: %w", key.Line, errDuplicate)
		}
		if key.Tag != "!!merge" {
			m[key.Value] = value
		} else if list, ok := value.([]any); ok {
			merged = append(merged, list...)
		} else {
			merged = append(merged, value)
		}
	}
	for _, value := range merged {
		from, ok := value.(Map)
		if !ok {
			return nil, errorf(path, "line %d: << takes keys with values, not %s", n.Line, describe(value))
		}
		for key, v := range from {
			if _, own := m[key]; !own {
				m[key] = v
			}
		}
	}
	return m, nil
}
