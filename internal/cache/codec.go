package cache

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/provegraph/provegraph/internal/hostmem"
)

// A codec copies a value to an index or from one, in the same walk. It only lists the memory of large arrays.
type codec struct {
	reading bool
	index   []byte // what is written so far, or is still to be read
	pieces  [][]byte
}

func (c *codec) memory(start unsafe.Pointer, size int) {
	if memory := unsafe.Slice((*byte)(start), size); c.reading {
		c.index = c.index[copy(memory, c.index):]
	} else {
		c.index = append(c.index, memory...)
	}
}

// array is memory for the elements of a slice, which stay where they are.
func (c *codec) array(start unsafe.Pointer, size int) {
	if size < leastPiece {
		c.memory(start, size)
		return
	}
	memory := unsafe.Slice((*byte)(start), size)
	c.pieces = slices.AppendSeq(c.pieces, slices.Chunk(memory, mostPiece))
	if c.reading {
		hostmem.Advise(memory)
	}
}

// count copies the number of things that v holds, which is -1 for nil.
func (c *codec) count(v reflect.Value) int {
	n := 1
	if v.IsNil() {
		n = -1
	} else if v.Kind() != reflect.Pointer {
		n = v.Len()
	}
	c.memory(unsafe.Pointer(&n), int(unsafe.Sizeof(n)))
	return n
}

// value copies v, which must be addressable.
func (c *codec) value(v reflect.Value) {
	t, address := v.Type(), unsafe.Pointer(v.UnsafeAddr())
	if isFlat(t) {
		c.memory(address, int(t.Size()))
		return
	}
	v = reflect.NewAt(t, address).Elem() // which may be set, even if it is an unexported field
	switch t.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if isKept(field) {
				c.value(value)
			}
		}
	case reflect.Array:
		c.elements(v)
	case reflect.Slice:
		n := c.count(v)
		if c.reading && n >= 0 {
			v.Set(reflect.MakeSlice(t, n, n))
		}
		if isFlat(t.Elem()) {
			c.array(v.UnsafePointer(), v.Len()*int(t.Elem().Size()))
		} else {
			c.elements(v)
		}
	case reflect.String:
		text := []byte(v.String())
		c.value(reflect.ValueOf(&text).Elem())
		if c.reading { // the bytes of a long one arrive later
			v.SetString(unsafe.String(unsafe.SliceData(text), len(text)))
		}
	case reflect.Pointer:
		if c.count(v) < 0 {
			return
		}
		if c.reading {
			v.Set(reflect.New(t.Elem()))
		}
		c.value(v.Elem())
	case reflect.Map:
		c.pairs(v)
	default:
		panic(fmt.Sprintf("cache: a %v cannot be stored", t))
	}
}

func (c *codec) elements(v reflect.Value) {
	for i := range v.Len() {
		c.value(v.Index(i))
	}
}

func (c *codec) pairs(m reflect.Value) {
	t, n, existing := m.Type(), c.count(m), m.MapRange()
	if c.reading && n >= 0 {
		m.Set(reflect.MakeMapWithSize(t, n))
	}
	for range n {
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		if !c.reading && existing.Next() {
			key.SetIterKey(existing)
			value.SetIterValue(existing)
		}
		c.value(key)
		c.value(value)
		if c.reading {
			m.SetMapIndex(key, value)
		}
	}
}

func isKept(field reflect.StructField) bool { return field.Tag.Get("cache") != "-" }

var flatTypes sync.Map

// isFlat reports whether the memory of a type is all that there is to it.
func isFlat(t reflect.Type) bool {
	if flat, known := flatTypes.Load(t); known {
		return flat.(bool)
	}
	flat := t.Kind() <= reflect.Complex128
	switch t.Kind() {
	case reflect.Array:
		flat = isFlat(t.Elem())
	case reflect.Struct:
		flat = !slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return !isKept(f) || !isFlat(f.Type) })
	}
	flatTypes.Store(t, flat)
	return flat
}
