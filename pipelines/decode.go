package pipelines

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-viper/mapstructure/v2"

	"github.com/provegraph/provegraph/internal/suggest"
)

// mapKey matches a map's key in mapstructure's name of a value, as in stages[ntt].after[0].
var mapKey = regexp.MustCompile(`\[(\d*[^\d\]][^\]]*)\]`)

// decode fills the struct that dst points to, whose fields are named by tag.
// Fields that values leaves out, or gives as nil, stay as they are.
func decode(values settings, dst any, tag string) error {
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result: dst, TagName: tag, MapFieldName: strings.ToLower,
		DecodeHook: func(src, dst reflect.Value) (any, error) { return convert(src, dst, tag) },
	})
	if err == nil {
		err = decoder.Decode(values)
	}
	if e, ok := errors.AsType[*mapstructure.DecodeError](err); ok {
		return locate("", mapKey.ReplaceAllString(e.Name(), ".$1"), e.Unwrap())
	}
	return err
}

// fieldsOf returns a struct's fields by the names that tag gives them.
func fieldsOf(v reflect.Value, tag string) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for field, value := range v.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get(tag), ","); field.IsExported() && name != "-" {
			fields[cmp.Or(name, strings.ToLower(field.Name))] = value
		}
	}
	return fields
}

// convert is mapstructure's hook. It returns what to fill dst from, or sets dst itself and returns nil.
func convert(src, dst reflect.Value, tag string) (any, error) {
	if src.Type().AssignableTo(dst.Type()) {
		dst.Set(src)
		return nil, nil
	}
	text, single := fmt.Sprint(src), src.Kind() != reflect.Map && src.Kind() != reflect.Slice
	if u, ok := dst.Addr().Interface().(encoding.TextUnmarshaler); ok && single {
		return nil, u.UnmarshalText([]byte(strings.TrimSpace(text)))
	}
	switch dst.Kind() {
	case reflect.Map, reflect.Struct:
		values, ok := src.Interface().(settings)
		if !ok {
			return nil, errors.New("type mismatch: it takes keys with values")
		}
		if dst.Kind() == reflect.Struct {
			return values, prepareFields(values, fieldsOf(dst, tag))
		}
	case reflect.Slice:
		dst.SetZero() // a list replaces its default
		if single {   // as a variable gives it
			return listItem.FindAllString(text, -1), nil
		}
	case reflect.Pointer:
	default:
		if !single {
			return nil, errors.New("type mismatch: it takes one value, not a list or keys with values")
		}
		return parseScalar(text, dst)
	}
	return src.Interface(), nil
}

var listItem = regexp.MustCompile(`[^,\s]([^,]*[^,\s])?`)

// prepareFields refuses an unknown key. It also clears each field for which Go
// code has given a pointer, since mapstructure would write through the default.
func prepareFields(values settings, fields map[string]reflect.Value) error {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch field, ok := fields[key]; {
		case !ok:
			known := slices.Sorted(maps.Keys(fields))
			others := " (there is " + cmp.Or(strings.Join(known, ", "), "none") + ")"
			return errorAt(key, "unknown key%s", cmp.Or(suggest.Hint(key, known), others))
		case field.Kind() == reflect.Pointer && reflect.TypeOf(values[key]) == field.Type():
			field.SetZero()
		}
	}
	return nil
}

var truthWords = map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}

// parseScalar is in place of mapstructure's weak decoding, which reads 1.5 as 1, "010" as 8 and "" as 0.
func parseScalar(text string, dst reflect.Value) (value any, err error) {
	var want string
	word := strings.ToLower(strings.TrimSpace(text))
	whole := strings.TrimSuffix(word, ".0") // but not 4.000, which in many countries is 4000
	switch {
	case dst.Type() == reflect.TypeFor[time.Duration]():
		want = "a time with a unit, such as 90s or 5m"
		value, err = time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	case dst.Kind() == reflect.Bool:
		want = "true or false"
		value, err = strconv.ParseBool(cmp.Or(truthWords[word], word))
	case dst.CanInt():
		want = "a whole number"
		value, err = strconv.ParseInt(whole, 10, dst.Type().Bits())
	case dst.CanUint():
		want = "a whole number that is not negative"
		value, err = strconv.ParseUint(whole, 10, dst.Type().Bits())
	case dst.CanFloat():
		want = "a number"
		value, err = strconv.ParseFloat(word, dst.Type().Bits())
	default:
		return text, nil
	}
	if err != nil {
		return nil, fmt.Errorf("type mismatch: it takes %s, not %.40q", want, text)
	}
	return value, nil
}
