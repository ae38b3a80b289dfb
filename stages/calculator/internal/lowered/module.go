package lowered

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/stages/calculator/internal/wasm"
)

// A Module is a calculator whose field library is known. Its memory holds, from
// low addresses to high: tables, signals, the components' records, messages,
// constants and the stack. It is safe for concurrent use.
type Module struct {
	*wasm.Module
	Curve curve.Curve
	// Main is the main component's template.
	Main uint32
	// Signals is the address of the main component's signals, which those of all other
	// components follow. The cell before it is the signal that is always 1.
	Signals uint32
	// NextRecord is the word, just above the signals, that points to room for a record.
	NextRecord uint32

	isTemplate map[uint32]bool
	code       []atomic.Pointer[Code]
}

// Open returns an error that says why, unless it recognizes m as circom's work.
func Open(source *wasm.Module) (m *Module, err error) {
	m = &Module{Module: source, isTemplate: map[uint32]bool{}, code: make([]atomic.Pointer[Code], len(source.Functions))}
	if m.Curve, err = recognize(source); err != nil {
		return nil, err
	}
	for _, f := range m.Table {
		m.isTemplate[f] = true
		if int(f) >= len(m.Functions) {
			return nil, errShape
		}
	}
	// init ends by setting the pointer to records and creating the main component.
	init, err := m.Code(m.Exports["init"])
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(init.Instructions, func(in Instruction) bool { return in.Op == Call })
	if at < 1 {
		return nil, errShape
	}
	store, create := init.Instructions[at-1], init.Instructions[at]
	m.Main, m.Signals, m.NextRecord = create.N+1, create.A.Offset, store.A.Offset
	if store != (Instruction{Op: Store, A: Operand{Offset: m.NextRecord}, B: Operand{Offset: m.NextRecord + 4}}) ||
		!m.isTemplate[m.Main] || m.Signals < libraryEnd || m.NextRecord < m.Signals || (m.NextRecord-m.Signals)%CellSize != 0 {
		return nil, errShape
	}
	return m, nil
}

// Code returns a function, which it lowers the first time.
func (m *Module) Code(index uint32) (*Code, error) {
	if int(index) < m.Imports+len(library) || int(index) >= len(m.code) {
		return nil, errShape
	}
	if code := m.code[index].Load(); code != nil {
		return code, nil
	}
	code, err := m.lower(index)
	m.code[index].Store(code)
	return code, err
}

// Message returns how a template's or a function's error messages start, such as "Error in template Sum_3", or "".
// The messages of each kind are in the order of the code, and the functions come just before the templates.
func (m *Module) Message(index uint32) string {
	prefix, at := "Error in template ", slices.Index(m.Table, index)
	if at < 0 {
		prefix = "Error in function "
	}
	var messages [][]byte
	for _, segment := range m.Data {
		if bytes.HasPrefix(segment.Bytes, []byte(prefix)) {
			messages = append(messages, segment.Bytes)
		}
	}
	if at < 0 {
		at = len(messages) - int(m.Table[0]-1-index)
	}
	if at < 0 || at >= len(messages) {
		return ""
	}
	return string(bytes.TrimRight(messages[at], "\x00"))
}

// IsTemplate reports whether the function of that index is a template.
func (m *Module) IsTemplate(index uint32) bool { return m.isTemplate[index] }

// templatesReturn reports whether templates return an error's number, as they do
// from circom 2.0.7.
func (m *Module) templatesReturn() bool {
	return len(m.Table) > 0 && m.Functions[m.Table[0]].Results > 0
}
