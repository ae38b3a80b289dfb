package stage

import (
	"errors"
	"reflect"

	"github.com/provegraph/provegraph/internal/erased"
)

// NoOptions is the options struct of a stage that has none.
type NoOptions struct{}

// A Factory builds one implementation of a stage from its options.
type Factory erased.Handle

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
	return define(name, doc, defaults, build, erase[In, Out], reflect.TypeFor[Out](), reflect.TypeFor[In]())
}

// DefineJoin is [Define] for a join.
func DefineJoin[O, A, B, Out any](name, doc string, defaults O, build func(O) (Join[A, B, Out], error)) Factory {
	return define(name, doc, defaults, build, eraseJoin[A, B, Out], reflect.TypeFor[Out](), reflect.TypeFor[A](), reflect.TypeFor[B]())
}

func define[O, S any](name, doc string, defaults O, build func(O) (S, error), erase func(S) any, output reflect.Type, inputs ...reflect.Type) Factory {
	f := erased.Define(name, doc, defaults, func(options O) (any, error) {
		s, err := build(options)
		if err != nil {
			return nil, err
		}
		return erase(s), nil
	})
	f.Inputs, f.Output = inputs, output
	if build == nil {
		f.Err = errors.New("it has no build function")
	}
	return Factory(f.Handle())
}

// Name is the name that selects the implementation.
func (f Factory) Name() string { return erased.Of(f).Name }

// A Registry holds stage implementations by name. The zero value is empty and
// ready, and is safe for concurrent use.
type Registry erased.Registry

// Default is the registry to which plug-ins add their stages.
var Default = new(Registry)

// Register adds implementations to [Default].
func Register(factories ...Factory) error { return Default.Register(factories...) }

// Register adds all the implementations, or none if one is ill defined or its
// name is taken.
func (r *Registry) Register(factories ...Factory) error {
	all := make([]erased.Factory, len(factories))
	for i, f := range factories {
		all[i] = erased.Of(f)
	}
	return (*erased.Registry)(r).Register(all...)
}
