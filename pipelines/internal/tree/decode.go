package tree

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"

	"github.com/provegraph/provegraph/internal/suggest"
)

// Decode fills the struct that dst points to, whose fields are named by tag.
// Fields that m leaves out, or gives as nil, stay as they are. Of several
// faults, it returns the one whose path sorts first.
func Decode(m Map, dst any, tag string) error {
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result: dst, TagName: tag, MapFieldName: strings.ToLower,
		MatchName:  func(key, field string) bool { return key == field },
		DecodeHook: func(src, dst reflect.Value) (any, error) { return convert(src.Interface(), dst, tag) },
	})
	if err != nil {
		return err
	}
	if faults := faultsOf(decoder.Decode(m), m); len(faults) > 0 {
		return slices.MinFunc(faults, func(a, b *Error) int { return strings.Compare(a.Path, b.Path) })
	}
	return nil
}

// Keys returns the names that tag gives to a struct's fields.
func Keys[T any](tag string) []string {
	return slices.Sorted(maps.Keys(fieldsOf(reflect.New(reflect.TypeFor[T]()).Elem(), tag)))
}

func fieldsOf(v reflect.Value, tag string) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for field, value := range v.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get(tag), ","); field.IsExported() && name != "-" {
			fields[cmp.Or(name, strings.ToLower(field.Name))] = value
		}
	}
	return fields
}

// convert is mapstructure's hook. It returns the list or the keys that
// mapstructure is to fill dst from, or sets dst itself and returns nil.
func convert(value any, dst reflect.Value, tag string) (any, error) {
	_, textual := dst.Addr().Interface().(encoding.TextUnmarshaler)
	m, isMap := value.(Map)
	switch kind := dst.Kind(); {
	case reflect.TypeOf(value).AssignableTo(dst.Type()):
		dst.Set(reflect.ValueOf(value))
		return nil, nil
	case textual:
	case kind == reflect.Pointer:
		return value, nil
	case kind == reflect.Slice:
		dst.SetZero() // a list replaces its default, and must not write into it
		return asList(value)
	case (kind == reflect.Map || kind == reflect.Struct) && !isMap:
		return nil, mismatch("keys with values", describe(value))
	case kind == reflect.Struct:
		return m, prepareFields(m, fieldsOf(dst, tag))
	case kind == reflect.Map && len(m) == 0:
		return nil, nil
	case kind == reflect.Map:
		return m, nil
	}
	return nil, setScalar(value, dst)
}

// asList also takes one value, or text with commas, as a variable would give it.
func asList(value any) (any, error) {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Slice:
		if v.IsNil() {
			return []any{}, nil // mapstructure would take nil for no setting
		}
		return value, nil
	case reflect.Map:
		return nil, mismatch("a list", describe(value))
	case reflect.String:
		items := []string{}
		for item := range strings.FieldsFuncSeq(v.String(), func(r rune) bool { return r == ',' }) {
			items = append(items, strings.TrimSpace(item))
		}
		return items, nil
	}
	return []any{value}, nil
}

// prepareFields refuses an unknown key. It also clears each field for which Go
// code has given a pointer, since mapstructure would write through the default.
func prepareFields(m Map, fields map[string]reflect.Value) error {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		switch field, ok := fields[key]; {
		case !ok:
			known := slices.Sorted(maps.Keys(fields))
			others := " (there is " + cmp.Or(strings.Join(known, ", "), "none") + ")"
			return errorf(key, "unknown key%s", cmp.Or(suggest.Hint(key, known), others))
		case field.Kind() == reflect.Pointer && reflect.TypeOf(m[key]) == field.Type():
			field.SetZero()
		}
	}
	return nil
}

// nameParts matches the keys in mapstructure's name of a value, which has those
// of maps in brackets as well as indices: stages[ntt].after[0].
var nameParts = regexp.MustCompile(`\[([^\]]*)\]|[^.\[]+`)

// faultsOf lists the faults that mapstructure has joined into err, with their paths in m.
func faultsOf(err error, m Map) (faults []*Error) {
	switch e := err.(type) { //nolint:errorlint // this is the walk that errors.As would make, without stopping at the first
	case nil:
	case *mapstructure.DecodeError:
		var keys []string
		for _, part := range nameParts.FindAllStringSubmatch(e.Name(), -1) {
			keys = append(keys, cmp.Or(part[1], part[0]))
		}
		if unknownKey, ok := errors.AsType[*Error](e); ok {
			return []*Error{{Child(pathIn(m, keys), unknownKey.Path), unknownKey.Err}}
		}
		return []*Error{{pathIn(m, keys), e.Unwrap()}}
	case interface{ Unwrap() []error }:
		for _, one := range e.Unwrap() {
			faults = append(faults, faultsOf(one, m)...)
		}
	case interface{ Unwrap() error }:
		return faultsOf(e.Unwrap(), m)
	default:
		return []*Error{{Err: err}}
	}
	return faults
}

func mismatch(want, got string) error {
	return fmt.Errorf("type mismatch: it takes %s, not %s", want, got)
}

// describe names the shape of a value. It quotes nothing, since a file given
// by mistake may be a circuit's secret input.
func describe(value any) string {
	switch reflect.ValueOf(value).Kind() {
	case reflect.Map:
		return "keys with values"
	case reflect.Slice:
		return "a list"
	}
	return "a single value"
}
