package pipelines

import (
	"errors"
	"fmt"
)

// A ConfigError is a fault in the settings, or in the graph that they describe.
type ConfigError struct {
	// Source is the file or variable at fault. It is empty for an override, and
	// if the fault shows only when the layers are put together.
	Source string
	// Path is the setting, as in "stages.h-msm.after[0]". It is empty if the
	// source as a whole cannot be read.
	Path string
	Err  error
}

func (e *ConfigError) Error() string {
	text := e.Err.Error()
	for _, prefix := range []string{e.Path, e.Source} {
		if prefix != "" {
			text = prefix + ": " + text
		}
	}
	return text
}

// Unwrap returns the cause.
func (e *ConfigError) Unwrap() error { return e.Err }

func errorAt(path, format string, args ...any) error {
	return &ConfigError{Path: path, Err: fmt.Errorf(format, args...)}
}

// locate makes a ConfigError of err, whose own path is taken to be under path.
func locate(source, path string, err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*ConfigError](err); ok {
		return &ConfigError{source, child(path, e.Path), e.Err}
	}
	return &ConfigError{source, path, err}
}

// child returns the path of a key under path.
func child(path, key string) string {
	if path == "" || key == "" {
		return path + key
	}
	return path + "." + key
}
