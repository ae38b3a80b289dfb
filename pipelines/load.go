package pipelines

import (
	"bufio"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	koanfmaps "github.com/knadh/koanf/maps"
	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/v2"
	"go.yaml.in/yaml/v3"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/suggest"
)

const (
	defaultPipeline = "prestage"
	noPipeline      = "none" // the configuration's own stages are the whole graph
	configTag       = "yaml"
	separator       = "\x00" // of a path's keys, since a group's name may have a dot
)

//go:embed builtin/*.yaml
var builtinFiles embed.FS

// Builtins returns the names of the built-in pipelines, sorted.
func Builtins() []string {
	entries, _ := builtinFiles.ReadDir("builtin") // embedded, so it is there
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".yaml"))
	}
	return names
}

// Sources are the layers of a configuration. Each overrides those before it,
// and all lie over the built-in pipeline that the last of them names.
type Sources struct {
	// File is TOML or JSON if its extension says so, and otherwise YAML. If it
	// is empty, PROVEGRAPH_CONFIG in Environ may name one.
	File string
	// Environ has variables as os.Environ gives them. Those that start with
	// PROVEGRAPH_ are settings, as in PROVEGRAPH_RESOURCES_HOST_MEMORY=96GiB.
	Environ []string
	// Set has overrides, as in "stages.synthesize.workers=8".
	Set []string
}

// A layer is the settings from one source.
type layer struct {
	source string
	values settings
}

// nest returns a layer that has only value, at the path of keys.
func nest(source string, keys []string, value any) layer {
	return layer{source, koanfmaps.Unflatten(settings{strings.Join(keys, separator): value}, separator)}
}

// Load returns the complete settings. It checks each of them, and leaves the
// graph to [Config.Topology] and [Open]. Its error is a [*ConfigError].
func Load(sources Sources) (Config, error) {
	env := variablesOf(sources.Environ)
	file, err := readFile(cmp.Or(sources.File, env[fileVariable]))
	if err != nil {
		return Config{}, err
	}
	overrides, err := parseOverrides(sources.Set)
	if err != nil {
		return Config{}, err
	}

	// A variable's name makes sense only among the stages' names, so first
	// find those without the variables.
	choice, err := env.only(pipelineVariable).layers(Config{})
	if err != nil {
		return Config{}, err
	}
	draft, err := merge(slices.Concat(file, choice, overrides))
	if err != nil {
		return Config{}, err
	}
	variables, err := env.layers(draft)
	if err != nil {
		return Config{}, err
	}
	config, err := merge(slices.Concat(file, variables, overrides))
	if err != nil {
		return Config{}, err
	}
	return config, config.Resources.check()
}

// merge lays the layers over the defaults and the built-in that they choose.
func merge(layers []layer) (Config, error) {
	name, chooser := defaultPipeline, ""
	for _, l := range layers {
		var c Config
		if err := cmp.Or(decode(l.values, &c, configTag), c.check()); err != nil {
			return Config{}, locate(l.source, "", err)
		}
		if c.Pipeline != "" {
			name, chooser = c.Pipeline, l.source
		}
	}
	base, err := builtin(name)
	if err != nil {
		return Config{}, locate(chooser, "pipeline", err)
	}
	k := koanf.New(separator)
	for _, l := range slices.Concat(base, layers) {
		if err := k.Load(confmap.Provider(withoutBlanks(l.values, 0), ""), nil); err != nil {
			return Config{}, locate(l.source, "", err)
		}
	}
	var c Config
	if err := decode(k.Raw(), &c, configTag); err != nil {
		return Config{}, locate("", "", err)
	}
	c.Pipeline, c.loadedFrom, c.Device = name, name, cmp.Or(c.Device, "auto")
	return c, nil
}

// withoutBlanks drops keys that have no value, so that a section whose lines
// are all commented out does not erase the layers below. An option keeps its
// nil, which restores its default.
func withoutBlanks(m settings, level int) settings {
	const optionLevel = 3 // stages.NAME.options.KEY
	if level == optionLevel {
		return m
	}
	kept := settings{}
	for key, value := range m {
		if inner, ok := value.(settings); ok {
			kept[key] = withoutBlanks(inner, level+1)
		} else if value != nil {
			kept[key] = value
		}
	}
	return kept
}

// builtin returns a built-in pipeline, after the one that it starts from.
func builtin(name string) ([]layer, error) {
	if name == noPipeline {
		return nil, nil
	}
	if names := append(Builtins(), noPipeline); !slices.Contains(names, name) {
		return nil, fmt.Errorf("unknown pipeline %q%s", name, cmp.Or(suggest.Hint(name, names), " (there is "+strings.Join(names, ", ")+")"))
	}
	text, _ := builtinFiles.ReadFile("builtin/" + name + ".yaml") // listed, so it is there
	var values settings
	err := yaml.Unmarshal(text, &values)
	if err != nil {
		return nil, err
	}
	var layers []layer
	if base, ok := values["pipeline"].(string); ok {
		layers, err = builtin(base)
	}
	return append(layers, layer{name, values}), err
}

func readFile(path string) ([]layer, error) {
	if path == "" {
		return nil, nil
	}
	f, _, err := inputfile.Open(path)
	if err != nil {
		return nil, locate(path, "", err)
	}
	defer func() { _ = f.Close() }()
	r := bufio.NewReader(f)
	head, _ := r.Peek(inputfile.HeadSize)
	kind := inputfile.Describe(head)
	text, err := inputfile.ReadAtMost(inputfile.Text(r), -1, maxBytes)
	var value any
	if err == nil {
		value, err = parseFile(text, filepath.Ext(path))
	}
	values, ok := value.(settings)
	if err == nil && !ok && value != nil {
		err = errors.New("it does not hold keys with values")
	}
	// TOML may start with a bracket, so what looks like JSON keeps its own error.
	if err != nil && kind != "" && kind != inputfile.OtherJSON && kind != inputfile.List {
		err = fmt.Errorf("it is %s, not a configuration", kind)
	}
	return []layer{{path, values}}, locate(path, "", err)
}

func parseOverrides(overrides []string) ([]layer, error) {
	var layers []layer
	for _, override := range overrides {
		path, text, found := strings.Cut(override, "=")
		path = strings.TrimSpace(path)
		keys := strings.Split(path, ".")
		if !found || slices.Contains(keys, "") {
			return nil, &ConfigError{Path: path, Err: errors.New("an override is PATH=VALUE, as in resources.vram=16GiB")}
		}
		value, err := parseValue(text)
		if err != nil {
			return nil, locate("", path, err)
		}
		layers = append(layers, nest("", keys, value))
	}
	return layers, nil
}
