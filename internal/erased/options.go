package erased

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// An Option describes one field of a stage's options struct.
type Option struct {
	Name    string
	Type    reflect.Type
	Default string // as fmt prints it, but with commas in a list
	Doc     string
}

func listOptions(defaults reflect.Value) ([]Option, error) {
	t := defaults.Type()
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("its options are %v, not a struct", t)
	}
	var options []Option
	for i := range t.NumField() {
		field := t.Field(i)
		name := field.Tag.Get("option")
		switch {
		case !field.IsExported() || name == "-":
			continue
		case name == "":
			return nil, fmt.Errorf("field %s of its options has no `option` tag", field.Name)
		case slices.ContainsFunc(options, func(o Option) bool { return o.Name == name }):
			return nil, fmt.Errorf("it has two options named %q", name)
		}
		options = append(options, Option{name, field.Type, defaultText(defaults.Field(i)), field.Tag.Get("doc")})
	}
	return options, nil
}

// defaultText writes a list as a configuration would.
func defaultText(v reflect.Value) string {
	if v.Kind() != reflect.Slice || v.Type().Implements(reflect.TypeFor[fmt.Stringer]()) {
		return fmt.Sprint(v)
	}
	elements := make([]string, v.Len())
	for i := range elements {
		elements[i] = defaultText(v.Index(i))
	}
	return "[" + strings.Join(elements, ", ") + "]"
}

// unshare replaces the slices, maps and pointers in v's options by copies,
// because decoders write through them and would change the defaults.
func unshare(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && field.Tag.Get("option") != "-" {
				unshare(v.Field(i))
			}
		}
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(copyOf(v.Elem()).Addr())
	case kind == reflect.Slice && !v.IsNil():
		s := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		for i := range v.Len() {
			s.Index(i).Set(copyOf(v.Index(i)))
		}
		v.Set(s)
	case kind == reflect.Map && !v.IsNil():
		m := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			m.SetMapIndex(key, copyOf(value))
		}
		v.Set(m)
	}
}

func copyOf(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	unshare(c)
	return c
}
