package tree

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/provegraph/provegraph/internal/suggest"
)

// Decode fills the struct that dst points to, whose fields are named by tag.
// Fields that m leaves out, or gives as nil, stay as they are.
func Decode(m Map, dst any, tag string) error {
	return decoder(tag).decode(m, reflect.ValueOf(dst).Elem(), "")
}

// Keys returns the names that tag gives to a struct's fields.
func Keys[T any](tag string) []string {
	return slices.Sorted(maps.Keys(decoder(tag).fields(reflect.TypeFor[T]())))
}

// decoder is the name of the struct tag.
type decoder string

func (d decoder) fields(t reflect.Type) map[string]int {
	index := map[string]int{}
	for i := range t.NumField() {
		if field := t.Field(i); field.IsExported() {
			name, _, _ := strings.Cut(field.Tag.Get(string(d)), ",")
			index[cmp.Or(name, strings.ToLower(field.Name))] = i
		}
	}
	delete(index, "-")
	return index
}

func (d decoder) decode(value any, dst reflect.Value, path string) error {
	if value == nil {
		return nil
	}
	src := reflect.ValueOf(value)
	_, textual := dst.Addr().Interface().(encoding.TextUnmarshaler)
	switch kind := dst.Kind(); {
	case src.Type().AssignableTo(dst.Type()):
		dst.Set(src)
		return nil
	case textual:
	case kind == reflect.Pointer:
		if dst.IsNil() {
			dst.Set(reflect.New(dst.Type().Elem()))
		}
		return d.decode(value, dst.Elem(), path)
	case kind == reflect.Slice:
		return d.list(src, dst, path)
	case kind == reflect.Struct, kind == reflect.Map:
		m, ok := value.(Map)
		if !ok {
			return errorf(path, "type mismatch: it takes keys with values, not %s", describe(value))
		}
		return d.keys(m, dst, path)
	}
	if kind := src.Kind(); kind == reflect.Map || kind == reflect.Slice {
		return errorf(path, "type mismatch: it takes one value, not %s", describe(value))
	}
	text := fmt.Sprint(value)
	if f, ok := value.(float64); ok {
		text = strconv.FormatFloat(f, 'f', -1, 64)
	}
	if err := parse(text, dst); err != nil {
		return &Error{path, err}
	}
	return nil
}

func (d decoder) keys(m Map, dst reflect.Value, path string) error {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		decode := d.entry
		if dst.Kind() == reflect.Struct {
			decode = d.field
		}
		if err := decode(key, m[key], dst, Child(path, key)); err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) field(key string, value any, dst reflect.Value, path string) error {
	fields := d.fields(dst.Type())
	if i, ok := fields[key]; ok {
		return d.decode(value, dst.Field(i), path)
	}
	names := slices.Sorted(maps.Keys(fields))
	others := " (there is " + cmp.Or(strings.Join(names, ", "), "none") + ")"
	return errorf(path, "unknown key%s", cmp.Or(suggest.Hint(key, names), others))
}

func (d decoder) entry(key string, value any, dst reflect.Value, path string) error {
	k, v := reflect.New(dst.Type().Key()).Elem(), reflect.New(dst.Type().Elem()).Elem()
	if err := cmp.Or(d.decode(key, k, path), d.decode(value, v, path)); err != nil {
		return err
	}
	if dst.IsNil() {
		dst.Set(reflect.MakeMap(dst.Type()))
	}
	dst.SetMapIndex(k, v)
	return nil
}

// list also takes one value, or text with commas, as a variable would give it.
func (d decoder) list(src, dst reflect.Value, path string) error {
	switch src.Kind() {
	case reflect.Slice:
	case reflect.Map:
		return errorf(path, "type mismatch: it takes a list, not %s", describe(src.Interface()))
	case reflect.String:
		items := strings.FieldsFunc(src.String(), func(r rune) bool { return r == ',' })
		for i := range items {
			items[i] = strings.TrimSpace(items[i])
		}
		src = reflect.ValueOf(items)
	default:
		src = reflect.ValueOf([]any{src.Interface()})
	}
	dst.Set(reflect.MakeSlice(dst.Type(), src.Len(), src.Len()))
	for i := range src.Len() {
		if err := d.decode(src.Index(i).Interface(), dst.Index(i), element(path, i)); err != nil {
			return err
		}
	}
	return nil
}

// whole matches 4 and 4.0, but not 4.000, which in many countries is 4000.
var whole = regexp.MustCompile(`^([-+]?\d+)\.00?$`)

func parse(text string, dst reflect.Value) error {
	trimmed := strings.TrimSpace(text)
	if u, ok := dst.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return u.UnmarshalText([]byte(trimmed))
	}
	var want string
	var err error
	switch integer := whole.ReplaceAllString(trimmed, "$1"); {
	case dst.Kind() == reflect.String:
		dst.SetString(text)
	case dst.Type() == reflect.TypeFor[time.Duration]():
		want = "a time with a unit, such as 90s or 5m"
		err = set(dst.SetInt)(parseDuration(trimmed))
	case dst.Kind() == reflect.Bool:
		want = "true or false"
		err = set(dst.SetBool)(parseBool(trimmed))
	case dst.CanInt():
		want = "a whole number"
		err = set(dst.SetInt)(strconv.ParseInt(integer, 10, dst.Type().Bits()))
	case dst.CanUint():
		want = "a whole number that is not negative"
		err = set(dst.SetUint)(strconv.ParseUint(integer, 10, dst.Type().Bits()))
	case dst.CanFloat():
		want = "a number"
		err = set(dst.SetFloat)(strconv.ParseFloat(trimmed, dst.Type().Bits()))
	default:
		return fmt.Errorf("a value of type %v cannot be configured", dst.Type())
	}
	if err != nil {
		return fmt.Errorf("type mismatch: it takes %s, not %.40q", want, text)
	}
	return nil
}

// set adapts a setter to the results of a parser.
func set[T any](store func(T)) func(T, error) error {
	return func(value T, err error) error {
		store(value)
		return err
	}
}

func parseDuration(text string) (int64, error) {
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	return int64(d), err
}

func parseBool(text string) (bool, error) {
	switch text = strings.ToLower(text); text {
	case "yes", "on":
		return true, nil
	case "no", "off":
		return false, nil
	}
	return strconv.ParseBool(text)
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
