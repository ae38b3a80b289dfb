package stage

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// A Decoder fills in a pointer to an options struct, which already holds the
// defaults. It should refuse keys that match no field's `option` tag.
type Decoder func(options any) error

// NoOptions is the options struct of a stage that has none.
type NoOptions struct{}

// A Factory builds one implementation of a stage from its options.
type Factory struct {
	name, doc string
	role      Role
	can       []Capability
	inputs    []reflect.Type
	output    reflect.Type
	options   []Option
	build     func(Decoder) (Instance, error)
	err       error // what is wrong with the definition
}

// Define describes a stage for a [Registry]. name is what a configuration
// selects, such as "tail-msm/cpu", and doc is one line.
//
// defaults is a struct whose exported fields are tagged with the option's name
// and its description:
//
//	Batch int `option:"batch" doc:"points in one batch"`
//
// build checks the options and returns the stage. It is also called just to
// validate a graph, so it must not open devices or start work.
func Define[O, In, Out any](name, doc string, defaults O, build func(O) (Stage[In, Out], error)) Factory {
	return define(name, doc, defaults, build, Erase[In, Out])
}

// DefineJoin is [Define] for a join.
func DefineJoin[O, A, B, Out any](name, doc string, defaults O, build func(O) (Join[A, B, Out], error)) Factory {
	return define(name, doc, defaults, build, EraseJoin[A, B, Out])
}

func define[O, S any](name, doc string, defaults O, build func(O) (S, error), erase func(S) Instance) Factory {
	var none S
	types := erase(none)
	f := Factory{name: name, doc: doc, inputs: types.Inputs, output: types.Output}
	f.options, f.err = listOptions(reflect.ValueOf(&defaults).Elem())
	if build == nil {
		f.err = errors.New("it has no build function")
	}
	f.build = func(decode Decoder) (Instance, error) {
		options := defaults
		unshare(reflect.ValueOf(&options).Elem())
		if decode != nil {
			if err := decode(&options); err != nil {
				return Instance{}, err
			}
		}
		s, err := build(options)
		if err != nil {
			return Instance{}, err
		}
		return erase(s), nil
	}
	return f
}

// Name is the name that selects the implementation.
func (f Factory) Name() string { return f.name }

// Doc describes the implementation in a line.
func (f Factory) Doc() string { return f.doc }

// Inputs returns the input type, or both of a join.
func (f Factory) Inputs() []reflect.Type { return slices.Clone(f.inputs) }

// Output returns the output type.
func (f Factory) Output() reflect.Type { return f.output }

// Options lists the options in the order of the struct's fields.
func (f Factory) Options() []Option { return slices.Clone(f.options) }

// New builds the stage. A nil decode leaves the options at their defaults.
func (f Factory) New(decode Decoder) (Instance, error) {
	if err := f.check(); err != nil {
		return Instance{}, err
	}
	return f.build(decode)
}

func (f Factory) check() error {
	if f.name == "" {
		return errors.New("a stage implementation has no name")
	}
	if f.err != nil {
		return fmt.Errorf("stage implementation %q: %w", f.name, f.err)
	}
	return nil
}
