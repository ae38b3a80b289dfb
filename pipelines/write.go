package pipelines

import (
	"cmp"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
)

// WriteYAML writes the complete settings, as a file that gives them again.
func (c Config) WriteYAML(w io.Writer) error {
	c, err := c.complete()
	if err != nil {
		return err
	}
	base, err := Config{Pipeline: c.Pipeline}.complete()
	if err != nil {
		return err
	}
	var document yaml.Node
	if err := document.Encode(c); err != nil {
		return err
	}
	for pair := range slices.Chunk(document.Content, 2) {
		switch key, value := pair[0], pair[1]; key.Value {
		case "stages":
			if err := c.encodeStages(value, base); err != nil {
				return err
			}
		case "hold-gpu":
			value.Style = yaml.FlowStyle
		}
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return cmp.Or(encoder.Encode(&document), encoder.Close())
}

// encodeStages puts each stage on a line, upstream first, with those of its
// zero fields that undo the built-in's.
func (c Config) encodeStages(into *yaml.Node, base Config) error {
	into.Content = nil
	for _, name := range c.stageNames() {
		s, b := c.Stages[name], base.Stages[name]
		key, value := yaml.Node{}, yaml.Node{}
		if err := cmp.Or(key.Encode(name), value.Encode(s)); err != nil {
			return err
		}
		undo := func(undone bool, field, zero string) {
			if undone {
				value.Content = append(value.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: field}, &yaml.Node{Kind: yaml.ScalarNode, Value: zero})
			}
		}
		undo(s.Use == "" && b.Use != "", "use", name)
		undo(len(s.After) == 0 && len(b.After) > 0, "after", "input")
		undo(s.Workers == 0 && b.Workers != 0, "workers", "1")
		undo(s.Queue == 0 && b.Queue != 0, "queue", "0")
		undo(!s.Remove && b.Remove, "remove", "false")
		value.Style = yaml.FlowStyle
		into.Content = append(into.Content, &key, &value)
	}
	return nil
}
