// Package wasm reads the WebAssembly 1.0 modules that circom writes.
package wasm

import "slices"

// A Module is a file's contents. Its indices and its code are not checked.
type Module struct {
	// Code is the file without its custom sections, which hold only names for a debugger.
	Code []byte
	// Functions starts with the imported ones.
	Functions []Function
	Imports   int
	Exports   map[string]uint32 // of functions
	Table     []uint32          // the functions that can be called indirectly
	Pages     uint64            // of memory, at the start
	Data      []Segment
}

// ImportsFunction reports whether the module imports a function of that name.
func (m *Module) ImportsFunction(name string) bool {
	return slices.ContainsFunc(m.Functions, func(f Function) bool { return f.Name == name })
}

// PageSize is the unit of memory.
const PageSize = 1 << 16

// A Function is imported if it has a name.
type Function struct {
	Signature
	Name   string
	Locals uint64 // beside the parameters
	Body   []byte
}

// A Signature has the counts of a function's parameters and results.
type Signature struct{ Params, Results int }

// A Segment is a part of the initial memory.
type Segment struct {
	Address uint32
	Bytes   []byte
}

// The sections of a module.
const (
	CustomSection = iota
	TypeSection
	ImportSection
	FunctionSection
	TableSection
	MemorySection
	GlobalSection
	ExportSection
	StartSection
	ElementSection
	CodeSection
	DataSection
	DataCountSection
)

// Read parses a file, which it changes and goes on using. It checks the file's counts
// against its size, because wazero allocates whatever they say.
func Read(code []byte) (*Module, error) {
	file := &reader{rest: code}
	file.take(8) // the magic and the version
	p := &parser{Module: &Module{Exports: map[string]uint32{}}, unbacked: uint64(len(code))}
	kept := len(code) - len(file.rest)
	for file.err == nil && len(file.rest) > 0 {
		whole := file.rest
		id, size := file.byte(), len(file.sized())
		if id == CustomSection || file.err != nil {
			continue
		}
		kept += copy(code[kept:], whole[:len(whole)-len(file.rest)])
		p.rest = code[kept-size : kept]
		if id != StartSection && id != DataCountSection {
			p.list(func() { p.entry(id) })
		}
		file.err = p.err
	}
	p.Code = code[:kept]
	return p.Module, file.err
}

type parser struct {
	*Module
	reader
	types  []Signature
	bodies int
	// unbacked is how many more locals and table slots there may be. They take no
	// room in the file, but the code that uses them does.
	unbacked uint64
}

func (p *parser) entry(section byte) {
	const function, functionRef = 0x60, 0x70
	switch section {
	case TypeSection:
		p.oneOf(function)
		p.types = append(p.types, Signature{p.list(p.valueType), p.list(p.valueType)})
	case ImportSection:
		p.sized()
		if name := p.sized(); p.oneOf(0, 2) == 0 { // a function, or circom 1's memory
			p.function(string(name))
			p.Imports++
		} else {
			p.limits()
		}
	case FunctionSection:
		p.function("")
	case TableSection:
		p.oneOf(functionRef)
		p.spend(p.limits())
	case MemorySection:
		p.Pages = p.limits()
	case GlobalSection:
		p.valueType()
		p.byte()
		p.constant()
	case ExportSection:
		if name, kind, index := p.sized(), p.byte(), p.index(); kind == 0 {
			p.Exports[string(name)] = index
		}
	case ElementSection:
		p.oneOf(0)
		p.constant()
		p.list(func() { p.Table = append(p.Table, p.index()) })
	case CodeSection:
		p.body()
	case DataSection:
		p.oneOf(0)
		p.Data = append(p.Data, Segment{p.constant(), p.sized()})
	default:
		p.fail(ErrNoCalculator)
	}
}

func (p *parser) valueType() {
	const i32, i64, f32, f64 = 0x7f, 0x7e, 0x7d, 0x7c
	p.oneOf(i32, i64, f32, f64)
}

func (p *parser) function(name string) {
	f := Function{Name: name}
	if i := p.number(); i < uint64(len(p.types)) {
		f.Signature = p.types[i]
	}
	p.Functions = append(p.Functions, f)
}

func (p *parser) body() {
	body, after := p.sized(), p.rest
	before := p.unbacked
	p.rest = body
	p.list(func() {
		p.spend(p.number())
		p.valueType()
	})
	if i := p.Imports + p.bodies; i < len(p.Functions) {
		p.Functions[i].Locals, p.Functions[i].Body = before-p.unbacked, p.rest
	}
	p.rest = after
	p.bodies++
}

// limits returns the least size of a table or a memory.
func (p *parser) limits() uint64 {
	bounded, least := p.oneOf(0, 1), p.number()
	if bounded == 1 {
		p.number()
	}
	return least
}

func (p *parser) constant() uint32 {
	p.oneOf(byte(I32Const), byte(I64Const))
	v := p.signed()
	p.oneOf(byte(End))
	return uint32(v)
}

func (p *parser) spend(n uint64) {
	if n > p.unbacked {
		p.fail(errLength)
		return
	}
	p.unbacked -= n
}
