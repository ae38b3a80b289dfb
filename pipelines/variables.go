package pipelines

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/internal/suggest"
)

const (
	variablePrefix   = "PROVEGRAPH_"
	fileVariable     = variablePrefix + "CONFIG"
	pipelineVariable = variablePrefix + "PIPELINE"
)

var (
	// notSettings matches the size of the cache, the variables of tests, and those that Kubernetes
	// sets in every pod for a service whose name starts with provegraph.
	notSettings = regexp.MustCompile(`^PROVEGRAPH_(SNARKJS$|CACHE_SIZE$|TEST_)|_(SERVICE_HOST$|SERVICE_PORT(_|$)|PORT_\d+_)|^PROVEGRAPH_([^S]\w*_)?PORT$`)
	separators  = regexp.MustCompile(`[^A-Z0-9]+`)
)

// variables are the PROVEGRAPH_ variables that have a value.
type variables map[string]string

func variablesOf(environ []string) variables {
	v := variables{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, variablePrefix) && value != "" && !notSettings.MatchString(name) {
			v[name] = value
		}
	}
	return v
}

func (v variables) only(name string) variables {
	if value, ok := v[name]; ok {
		return variables{name: value}
	}
	return nil
}

// layers returns a layer for each variable that is a setting of c.
func (v variables) layers(c Config) ([]layer, error) {
	var layers []layer
	paths := c.variablePaths()
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if name == fileVariable {
			continue
		}
		keys := keysOf(name, paths)
		if keys == nil {
			known := append(slices.Sorted(maps.Keys(paths)), fileVariable)
			for i := range known {
				known[i] = strings.TrimPrefix(known[i], variablePrefix)
			}
			hint := ""
			if near, ok := suggest.Nearest(strings.TrimPrefix(name, variablePrefix), known); ok {
				hint = fmt.Sprintf(" (did you mean %s%s?)", variablePrefix, near)
			}
			return nil, locate(name, "", fmt.Errorf("unknown variable%s", hint))
		}
		value, err := parseValue(v[name])
		if err != nil {
			return nil, locate(name, strings.Join(keys, "."), err)
		}
		layers = append(layers, nest(name, keys, value))
	}
	return layers, nil
}

// keysOf finds a variable's path. An option's name is whatever follows that of
// a stage's options, since only the registry knows which there are.
func keysOf(name string, paths map[string][]string) []string {
	name = separators.ReplaceAllString(name, "_")
	if keys, ok := paths[name]; ok {
		return keys
	}
	const options = "_OPTIONS"
	owner, option, _ := strings.Cut(name, options+"_")
	if keys, ok := paths[owner+options]; ok && option != "" {
		return append(slices.Clone(keys), strings.ReplaceAll(strings.ToLower(option), "_", "-"))
	}
	return nil
}

// variablePaths maps the name of a variable to the path that it sets.
func (c Config) variablePaths() map[string][]string {
	paths := map[string][]string{}
	add := func(section any, under ...string) {
		for key := range entriesOf(reflect.ValueOf(section)) {
			path := append(slices.Clone(under), key)
			paths[variablePrefix+separators.ReplaceAllString(strings.ToUpper(strings.Join(path, "_")), "_")] = path
		}
	}
	add(c)
	add(c.Resources, "resources")
	add(c.HoldGPU, "hold-gpu")
	for _, name := range slices.Sorted(maps.Keys(c.Stages)) {
		add(Stage{}, "stages", name)
	}
	return paths
}
