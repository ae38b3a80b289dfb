// Package tree reads YAML, TOML and JSON into nested maps, and decodes those
// into structs. It differs from the formats' own decoders in that every error
// has the path at fault, and no value is rounded or reinterpreted in silence.
package tree

import (
	"errors"
	"fmt"
	"strconv"
)

// Map holds scalars, nils, lists as []any, and further Maps.
type Map = map[string]any

// Limits on a file, far above any real configuration.
const (
	maxBytes  = 64 << 10
	maxDepth  = 32
	maxKey    = 256     // bytes
	maxValues = 100_000 // with YAML's aliases expanded
)

var (
	errDuplicate = errors.New("duplicate key")
	errNotYAML   = errors.New("it is not YAML")
	errLongKey   = fmt.Errorf("it has a key of more than %d bytes", maxKey)
	errTooDeep   = fmt.Errorf("it is nested more than %d deep", maxDepth)
)

// Error is a fault at a path, such as "stages.ntt.after[0]".
type Error struct {
	Path string
	Err  error
}

func (e *Error) Error() string {
	if e.Path == "" {
		return e.Err.Error()
	}
	return e.Path + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

func errorf(path, format string, args ...any) error {
	return &Error{path, fmt.Errorf(format, args...)}
}

// Child returns the path of a key under path.
func Child(path, key string) string {
	if path == "" || key == "" {
		return path + key
	}
	return path + "." + key
}

func element(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

// pathIn returns the path of keys under value, among which an index of a list
// is a number as text.
func pathIn(value any, keys []string) (path string) {
	for _, key := range keys {
		m, isMap := value.(Map)
		i, err := strconv.Atoi(key)
		if isMap || err != nil {
			path, value = Child(path, key), m[key]
			continue
		}
		path = element(path, i)
		if list, _ := value.([]any); 0 <= i && i < len(list) {
			value = list[i]
		}
	}
	return path
}

// Nest returns a map that has only value, at the path of keys.
func Nest(keys []string, value any) Map {
	if len(keys) > 1 {
		value = Nest(keys[1:], value)
	}
	return Map{keys[0]: value}
}
