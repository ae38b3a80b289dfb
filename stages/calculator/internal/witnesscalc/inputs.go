package witnesscalc

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/provegraph/provegraph/stages/calculator/internal/signals"
)

// These bound what a damaged file can make the reader allocate.
const (
	maxInputs     = 1 << 26
	maxNames      = 1 << 20
	maxNameLength = 1024
)

// member is an input signal, or a field of a bus.
type member struct {
	name   string
	offset int
	dims   []int
	bus    int // its index, or -1
}

// typedInputs reads the second version's list of inputs, and then its list of buses.
// Numbers have 32 bits, and a list or a string has its length before it.
type typedInputs struct {
	rest    []byte
	damaged bool
	buses   [][]member
	table   signals.Table
	names   int
}

func readTypedInputs(data []byte, table signals.Table) error {
	if len(data) == 0 {
		return nil
	}
	t := &typedInputs{rest: data, table: table}
	var inputs []member
	var types, busNames []string
	first := math.MaxInt
	t.list(func() {
		m, busName := member{name: t.text(), offset: t.number(), dims: t.dims()}, ""
		if t.take(1)[0] == 1 {
			busName = t.text()
		}
		inputs, types, first = append(inputs, m), append(types, busName), min(first, m.offset)
	})
	t.list(func() {
		var fields []member
		busNames = append(busNames, t.text())
		t.list(func() {
			m := member{name: t.text(), bus: -1}
			if t.take(1)[0] == 1 {
				m.bus = t.number()
			}
			m.offset, _, m.dims = t.number(), t.number(), t.dims()
			fields = append(fields, m)
		})
		t.buses = append(t.buses, fields)
	})
	for i, m := range inputs {
		m.bus = slices.Index(busNames, types[i])
		if m.bus < 0 && types[i] != "" {
			return errDamaged
		}
		t.add(m.name, m, m.offset-first)
	}
	if t.damaged {
		return errDamaged
	}
	return nil
}

// add enters a member and all its fields in the table, and returns its size.
func (t *typedInputs) add(name string, m member, start int) (size int) {
	count := 1
	for _, n := range m.dims {
		count = min(count*n, maxInputs+1)
	}
	t.names++
	if t.names > maxNames || len(name) > maxNameLength || m.bus >= len(t.buses) || start+count > maxInputs {
		t.damaged = true
	}
	if m.bus < 0 {
		size, count = count, 0
	}
	for i := 0; i < count && !t.damaged; i++ {
		element, rest, at := "", i, start+size
		for _, n := range slices.Backward(m.dims) {
			element, rest = "["+strconv.Itoa(rest%n)+"]"+element, rest/n
		}
		for _, f := range t.buses[m.bus] {
			size += t.add(name+element+"."+f.name, f, start+size)
		}
		t.table[signals.Hash(name+element)] = signals.Place{Start: at, Size: start + size - at}
		t.names++
		t.damaged = t.damaged || t.names > maxNames
	}
	t.table[signals.Hash(name)] = signals.Place{Start: start, Size: size}
	return size
}

// take returns n bytes. If there are fewer, it returns enough zeros for a number.
func (t *typedInputs) take(n int) (taken []byte) {
	t.damaged = t.damaged || n > len(t.rest)
	if t.damaged {
		return make([]byte, 4)
	}
	taken, t.rest = t.rest[:n], t.rest[n:]
	return taken
}

func (t *typedInputs) number() int  { return int(binary.LittleEndian.Uint32(t.take(4))) }
func (t *typedInputs) text() string { return string(t.take(t.number())) }

func (t *typedInputs) list(entry func()) {
	for n := t.number(); n > 0 && !t.damaged; n-- {
		entry()
	}
}

func (t *typedInputs) dims() (dims []int) {
	t.list(func() { dims = append(dims, t.number()) })
	return dims
}
