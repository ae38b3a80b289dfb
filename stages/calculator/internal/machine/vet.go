package machine

import (
	"encoding/binary"
	"errors"
	"slices"
)

// The sections of a WebAssembly module.
const (
	customSection = iota
	typeSection
	importSection
	functionSection
	tableSection
	memorySection
	globalSection
	exportSection
	startSection
	elementSection
	codeSection
	dataSection
	dataCountSection
)

var errLength = errors.New("it is damaged or cut short: a length in it is more than the file holds")

// vet checks a module's counts against its size, because wazero allocates whatever
// they say. It knows WebAssembly 1.0, which is what circom writes. It drops the
// custom sections, in place: they hold only names for a debugger.
func vet(code []byte) ([]byte, error) {
	file := &walker{rest: code}
	file.take(8) // the magic and the version
	kept, unbacked := len(code)-len(file.rest), uint64(len(code))
	for file.err == nil && len(file.rest) > 0 {
		whole := file.rest
		id, body := file.byte(), file.sized()
		if id == customSection || file.err != nil {
			continue
		}
		section := &walker{rest: body, unbacked: unbacked}
		if id != startSection && id != dataCountSection {
			section.list(func() { section.entry(id) })
		}
		file.err, unbacked = section.err, section.unbacked
		kept += copy(code[kept:], whole[:len(whole)-len(file.rest)])
	}
	return code[:kept], file.err
}

// walker gives zeros after its first error.
type walker struct {
	rest []byte
	// unbacked is how many more locals and table slots there may be. They take no
	// room in the file, but the code that uses them does.
	unbacked uint64
	err      error
}

func (w *walker) entry(section byte) {
	const i32, i64, f32, f64, function, functionRef = 0x7f, 0x7e, 0x7d, 0x7c, 0x60, 0x70
	valueType := func() { w.oneOf(i32, i64, f32, f64) }
	index := func() { w.number() }
	switch section {
	case typeSection:
		w.oneOf(function)
		w.list(valueType)
		w.list(valueType)
	case importSection:
		w.sized()
		w.sized()
		if w.oneOf(0, 2) == 0 { // a function, or circom 1's memory
			index()
		} else {
			w.limits()
		}
	case functionSection:
		index()
	case tableSection:
		w.oneOf(functionRef)
		w.spend(w.limits())
	case memorySection:
		w.limits()
	case globalSection:
		valueType()
		w.byte()
		w.constant()
	case exportSection:
		w.sized()
		w.byte()
		index()
	case elementSection:
		w.oneOf(0)
		w.constant()
		w.list(index)
	case codeSection:
		body, after := w.sized(), w.rest
		w.rest = body
		w.list(func() {
			w.spend(w.number())
			valueType()
		})
		w.rest = after
	case dataSection:
		w.oneOf(0)
		w.constant()
		w.sized()
	default:
		w.fail(errNoCalculator)
	}
}

func (w *walker) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *walker) take(n uint64) (taken []byte) {
	if n > uint64(len(w.rest)) {
		w.fail(errLength)
	}
	if w.err == nil {
		taken, w.rest = w.rest[:n], w.rest[n:]
	}
	return taken
}

func (w *walker) byte() byte {
	if b := w.take(1); w.err == nil {
		return b[0]
	}
	return 0
}

func (w *walker) oneOf(allowed ...byte) byte {
	b := w.byte()
	if !slices.Contains(allowed, b) {
		w.fail(errNoCalculator)
	}
	return b
}

func (w *walker) number() uint64 {
	v, n := binary.Uvarint(w.rest)
	if n <= 0 {
		w.fail(errLength)
	}
	if w.take(uint64(n)); w.err != nil {
		return 0
	}
	return v
}

func (w *walker) sized() []byte { return w.take(w.number()) }

// list ends with the data at the latest, since each entry takes a byte.
func (w *walker) list(entry func()) {
	for n := w.number(); n > 0 && w.err == nil; n-- {
		entry()
	}
}

// limits returns the least size of a table or a memory.
func (w *walker) limits() uint64 {
	bounded, least := w.oneOf(0, 1), w.number()
	if bounded == 1 {
		w.number()
	}
	return least
}

func (w *walker) constant() {
	const i32, i64, end = 0x41, 0x42, 0x0b
	w.oneOf(i32, i64)
	for w.byte()&0x80 != 0 {
	}
	w.oneOf(end)
}

func (w *walker) spend(n uint64) {
	if n > w.unbacked {
		w.fail(errLength)
		return
	}
	w.unbacked -= n
}
