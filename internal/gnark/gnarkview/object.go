package gnarkview

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/consensys/gnark-crypto/ecc"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// An object is one of gnark's structs, or a part of one. They have a type for each curve, with the same
// names for their fields. Generic code cannot select a field, so this does it by name.
type object struct {
	curve curve.Curve
	reflect.Value
}

// objectOf returns what value points to, if it has the type that create gives for a supported curve.
func objectOf[T any](what string, value T, create func(ecc.ID) T) (object, error) {
	v := reflect.ValueOf(value)
	if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return object{}, fmt.Errorf("the %s is nil", what)
	}
	for c, b := range bindings {
		if v.Type() == reflect.TypeOf(create(b.id)) {
			return object{c, v.Elem()}, nil
		}
	}
	if named, ok := v.Interface().(interface{ CurveID() ecc.ID }); ok && named.CurveID() != ecc.UNKNOWN && CurveOf(named.CurveID()) == 0 {
		return object{}, fmt.Errorf("the %s is for %s: it is for %s", what, Neither(), Name(named.CurveID()))
	}
	return object{}, fmt.Errorf("the %s is a %T, which is not one of gnark's types for this proof system", what, value)
}

func (o object) field(name string) object { return object{o.curve, o.FieldByName(name)} }

// fieldOf returns the address of a field whose type is the same on every curve.
func fieldOf[T any](o object, name string) *T { return o.FieldByName(name).Addr().Interface().(*T) }

// memoryOf returns that of a field, or of a slice's elements.
func memoryOf(v reflect.Value) []byte {
	if v.Kind() == reflect.Slice {
		return unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*int(v.Type().Elem().Size()))
	}
	return unsafe.Slice((*byte)(v.Addr().UnsafePointer()), v.Type().Size())
}

func (o object) scalars(name string) []curve.Scalar {
	return arith.Scalars(memoryOf(o.FieldByName(name)))
}

func (o object) points(g curve.Group, name string) curve.Points {
	return curve.Points{Curve: o.curve, Group: g, Data: memoryOf(o.FieldByName(name))}
}

func (o object) point(g curve.Group, name string) curve.Point { return o.points(g, name).At(0) }
