package tree

import (
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// whole matches 4 and 4.0, but not 4.000, which in many countries is 4000.
var whole = regexp.MustCompile(`^([-+]?\d+)\.00?$`)

// setScalar stores one value, which it reads as text whatever type the file gave
// it. mapstructure's weak decoding would read 1.5 as 1, "010" as 8 and "" as 0.
func setScalar(value any, dst reflect.Value) error {
	if kind := reflect.ValueOf(value).Kind(); kind == reflect.Map || kind == reflect.Slice {
		return mismatch("one value", describe(value))
	}
	text := fmt.Sprint(value)
	if f, ok := value.(float64); ok {
		text = strconv.FormatFloat(f, 'f', -1, 64)
	}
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
		return mismatch(want, fmt.Sprintf("%.40q", text))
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
