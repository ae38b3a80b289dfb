// Package erased is the inside of stage.Factory and stage.Registry: stages whose types
// are known only at run time, for the packages that list them and wire them by name.
package erased

import (
	"fmt"
	"reflect"
)

// A Factory builds one implementation of a stage from its options.
type Factory struct {
	Name, Doc, Role string
	Capabilities    []fmt.Stringer
	Inputs          []reflect.Type // one, or two for a join
	Output          reflect.Type
	Options         []Option // in the order of the struct's fields
	// New returns a stage.Stage[any, any], a stage.Join[any, any, any], or nil if the stage was nil.
	// decode, unless it is nil, fills in a pointer to the options, which already hold the defaults.
	New func(decode func(options any) error) (any, error)
	Err error // what is wrong with the definition
}

// A Handle has the structure of a stage.Factory.
type Handle struct{ factory Factory }

// Handle hides the factory's fields.
func (f Factory) Handle() Handle { return Handle{f} }

// Of returns what a stage.Factory holds.
func Of[H ~struct{ factory Factory }](h H) Factory { return Handle(h).factory }

// Define returns a factory that lists the options in defaults, and gives build a copy of them.
func Define[O any](name, doc string, defaults O, build func(O) (any, error)) Factory {
	f := Factory{Name: name, Doc: doc}
	f.Options, f.Err = listOptions(reflect.ValueOf(&defaults).Elem())
	f.New = func(decode func(any) error) (any, error) {
		options := defaults
		unshare(reflect.ValueOf(&options).Elem())
		if decode != nil {
			if err := decode(&options); err != nil {
				return nil, err
			}
		}
		return build(options)
	}
	return f
}
