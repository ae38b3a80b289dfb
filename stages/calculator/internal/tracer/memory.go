package tracer

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/stages/calculator/internal/lowered"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/wasm"
)

const (
	cellSize = lowered.CellSize
	// outside is always garbage. It stands for the cells that an index out of range points to.
	outside = lowered.SpareCell
)

// memory is a calculator's memory, with a [number.Value] in each cell. The stack
// above the frames in use is kept full of garbage, because what a real calculator
// would find there depends on work that a traced one leaves out.
type memory struct {
	// bytes is all that it may grow to. It lies outside Go's heap, and costs nothing until touched.
	bytes   []byte
	pages   uint32
	stack   uint32 // its lowest address
	filled  uint32 // the end of the stack's cells
	reached uint32 // no argument lies above this

	module *lowered.Module
	// Only the signals of the components in hand are here. All others are blank.
	blank    int64
	assigned []bool   // by signal
	touched  []uint32 // the addresses of those that are not blank, in order
}

var errLayout = errors.New("its memory is not laid out as circom 2.0 to 2.2 do it")

// load maps the memory and gives it its first contents. Call release even if it stops.
func (m *memory) load(field *number.Field, limit int64) {
	module := m.module
	var err error
	if m.bytes, err = hostmem.Reserve(min(limit, 1<<32-wasm.PageSize)); err != nil {
		stop(err)
	}
	var constants wasm.Segment // the last one
	for _, constants = range module.Data {
		copy(m.bytes[constants.Address:], constants.Bytes)
	}
	m.stack = m.word(lowered.StackPointer)
	if len(constants.Bytes)%cellSize != 0 || constants.Address+uint32(len(constants.Bytes)) != m.stack || constants.Address <= module.NextRecord {
		stop(errLayout)
	}
	for address := constants.Address; address < m.stack; address += cellSize {
		m.convert(address, field, arith.ID(module.Curve).Fr())
	}
	*m.cell(module.Signals - cellSize) = number.Value{Small: 1}
	m.cell(outside).Small = number.Garbage
	m.filled, m.assigned = m.stack, make([]bool, m.signalAt(module.NextRecord))
	m.dropRecords()
	if m.grow(uint32(module.Pages)) != 0 {
		stop(errLayout)
	}
}

// convert rewrites a cell from circom's form: a signed word, a word of flags, and a long value.
func (m *memory) convert(address uint32, field *number.Field, fr arith.Field) {
	const long, montgomery = 1 << 31, 1 << 30
	short, flags, cell := int32(m.word(address)), m.word(address+4), m.cell(address)
	if flags&long == 0 {
		cell.Small = int64(short)
		return
	}
	if !cell.Big.Less(fr.Modulus()) {
		stop(errLayout)
	}
	if flags&montgomery != 0 {
		cell.Big = fr.FromMontgomery(cell.Big)
	}
	field.FromScalar(cell, &cell.Big)
}

func (m *memory) release() {
	_ = hostmem.Unmap(m.bytes) // it can only fail for memory that is not mapped
	*m = memory{module: m.module}
}

func (m *memory) dropRecords() { m.setWord(m.module.NextRecord, m.module.NextRecord+4) }

func (m *memory) isSignal(address uint32) bool {
	return address >= m.module.Signals && address < m.module.NextRecord
}

// signalAt numbers the signals from the one that is always 1.
func (m *memory) signalAt(address uint32) uint32 {
	return (address + cellSize - m.module.Signals) / cellSize
}

func (m *memory) assign(address uint32) {
	m.assigned[m.signalAt(address)], m.touched = true, append(m.touched, address)
}

// unassign makes all but the first n touched signals blank again.
func (m *memory) unassign(n int) {
	for _, address := range m.touched[n:] {
		*m.cell(address), m.assigned[m.signalAt(address)] = number.Value{Small: m.blank}, false
	}
	m.touched = m.touched[:n]
}

// grow is WebAssembly's memory.grow.
func (m *memory) grow(pages uint32) uint32 {
	before, size := m.pages, (uint64(m.pages)+uint64(pages))*wasm.PageSize
	if size > uint64(len(m.bytes)) {
		return 1<<32 - 1
	}
	for m.pages += pages; uint64(m.filled)+cellSize <= size; m.filled += cellSize {
		m.cell(m.filled).Small = number.Garbage
	}
	return before
}

func (m *memory) word(address uint32) uint32 { return binary.LittleEndian.Uint32(m.bytes[address:]) }

func (m *memory) setWord(address, v uint32) { binary.LittleEndian.PutUint32(m.bytes[address:], v) }

func (m *memory) cell(address uint32) *number.Value {
	return (*number.Value)(unsafe.Pointer((*[cellSize]byte)(m.bytes[address:])))
}

func (m *memory) cells(address, count uint32) []number.Value {
	bytes := m.bytes[address:][:uint64(count)*cellSize]
	return unsafe.Slice((*number.Value)(unsafe.Pointer(unsafe.SliceData(bytes))), count)
}

// pop frees the frame of that many bytes at address, and any arguments that were written
// above it for a call that was never made.
func (m *memory) pop(address, size uint32) {
	m.setWord(lowered.StackPointer, address)
	frame := m.cells(address, (max(address+size, m.reached)-address)/cellSize)
	for i := range frame {
		frame[i].Small = number.Garbage
	}
	m.reached = address
}
