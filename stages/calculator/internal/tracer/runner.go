package tracer

import (
	"context"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/stages/calculator/internal/lowered"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/printer"
	"github.com/provegraph/provegraph/stages/calculator/internal/program"
)

// A routine is the trace of a template. Its fields are exported so that it can be stored.
type routine struct {
	Program *program.Program
	Sites   []site
	Texts   []string
}

// A site is a place at which a routine calls on the interpreter.
type site struct {
	Function uint32
	// A component's signals lie from Start to End, counted in bytes from the routine's
	// own. An End of 0 stands for the end of those.
	Start, End uint32
	// A function has this many Results, which are the first of its Cells.
	Results, Cells uint32
}

// The requests that a routine makes. Those from askPosition on give the printer's position.
const (
	askSignal    program.Kind = iota // at an offset from the routine's signals
	storeSignal                      // x, at such an offset
	putCell                          // x, among the cells for the next callFunction
	askCell                          // one of the last callFunction's results
	askPosition                      // nothing else
	runComponent                     // of a site
	callFunction                     // of a site, if x is not 0, with the printer set back to y
	logText                          // one of the texts, if x is not 0
	logValue                         // y, if x is not 0
)

// A runner does one calculation at a time. It has memory only if a routine calls on
// the interpreter, and that memory has only the signals of the components that are interpreted.
type runner struct {
	interpreter
	calculator *Calculator
	programs   map[uint32]*program.Runner // by template
	printer    *printer.Printer

	routine *routine
	base    uint32 // the address of the routine's signals
	end     uint32 // the end of the signals that the interpreter may index
	cells   []number.Value
}

func (c *Calculator) newRunner() *runner {
	r := &runner{calculator: c, programs: map[uint32]*program.Runner{}}
	r.interpreter = interpreter{module: c.module, field: number.NewField(c.Curve), runner: r}
	return r
}

func (r *runner) release() {
	r.memory.release()
	for _, p := range r.programs {
		p.Release()
	}
}

// calculate leaves the runner unfit for use if it fails.
func (r *runner) calculate(ctx context.Context, inputs, witness []arith.Scalar, p *printer.Printer) (err error) {
	defer catch(&err)
	m, main := r.module, r.calculator.routines[r.module.Main]
	if len(main.Sites) > 0 {
		if r.bytes == nil {
			r.load(m, r.field, r.calculator.memory)
		}
		r.setWord(m.NextRecord, m.NextRecord+4)
	}
	r.ctx, r.printer, r.end = ctx, p, m.NextRecord
	r.runProgram(m.Main, m.Signals, inputs, witness)
	for _, s := range main.Sites {
		if m.IsTemplate(s.Function) { // a signal that is not assigned must be 0 next time
			clear(r.bytes[m.Signals+s.Start : r.endOf(m.Signals, s)])
		}
	}
	return nil
}

func (r *runner) endOf(base uint32, s site) uint32 {
	if s.End == 0 {
		return r.end
	}
	return base + s.End
}

// runRoutine runs a component for the interpreter, if its template has been traced.
func (r *runner) runRoutine(template, record uint32) bool {
	if template == r.module.Main || r.calculator.routines[template] == nil {
		return false
	}
	r.runProgram(template, r.word(record+lowered.RecordSignals), nil, nil)
	return true
}

func (r *runner) runProgram(template, base uint32, inputs, witness []arith.Scalar) {
	outer, outerBase := r.routine, r.base
	r.routine, r.base = r.calculator.routines[template], base
	p := r.programs[template]
	if p == nil {
		var err error
		if p, err = program.NewRunner(r.routine.Program, r.field, r); err != nil {
			stop(err)
		}
		r.programs[template] = p
	}
	if err := p.Run(r.ctx, inputs, witness); err != nil {
		stop(err)
	}
	r.routine, r.base = outer, outerBase
}

// Serve implements [program.Host].
func (r *runner) Serve(kind program.Kind, argument uint32, result, x, y *number.Value) {
	if kind >= callFunction && x.Small == number.Garbage {
		stop(program.ErrGarbage)
	}
	switch wanted := x.Small != 0; {
	case kind == askSignal:
		result.Set(r.cell(r.base + argument))
	case kind == storeSignal:
		r.cell(r.base + argument).Set(x)
	case kind == putCell:
		r.cells = append(r.cells[:argument], *x)
	case kind == askCell:
		result.Set(&r.cells[argument])
	case kind == runComponent:
		s, end := r.routine.Sites[argument], r.end
		r.end = r.endOf(r.base, s)
		r.start(s.Function, r.base+s.Start)
		r.end = end
	case kind == callFunction && wanted:
		r.printer.Position = y.Small
		r.callFunction(r.routine.Sites[argument])
	case kind == logText && wanted:
		r.printer.Text(r.routine.Texts[argument])
	case kind == logValue && wanted:
		r.logValue(y)
	}
	if kind >= askPosition {
		result.Small = r.printer.Position
	}
}

// callFunction puts the result's cells on the stack, and the function's frame above them.
func (r *runner) callFunction(s site) {
	top := r.word(lowered.StackPointer)
	if room := (r.filled - top) / cellSize; room < s.Cells {
		r.grow(1 + (s.Cells-room)*cellSize>>16) // if it cannot, nor can the function reserve its frame
	}
	cells := r.memory.cells(top, s.Cells)
	copy(cells, r.cells)
	r.setWord(lowered.StackPointer, top+s.Results*cellSize)
	r.call(s.Function, top, s.Results, 0)
	copy(r.cells, cells[:s.Results])
	r.pop(top, s.Cells*cellSize)
}

func (r *runner) logValue(v *number.Value) {
	if v.Small == number.Garbage {
		stop(program.ErrGarbage)
	}
	var value arith.Scalar
	r.field.ToScalar(&value, v)
	r.printer.Value(value)
}

// checkIndex stops at an address that lies outside the frame or the signals that it
// was computed from. circom does not check indices, and what its calculator finds
// there is not in this memory.
func (r *runner) checkIndex(base, address uint32) {
	end := r.end
	switch {
	case base >= r.stack:
		end = r.word(lowered.StackPointer)
	case base < r.module.Signals || base >= r.module.NextRecord:
		return
	}
	if offset := address - base; offset%cellSize != 0 || offset >= end-base {
		stop(errIndex)
	}
}

// checkRange is checkIndex for an array of signals that is copied whole.
func (r *runner) checkRange(address, count uint32) {
	if address < r.module.NextRecord && uint64(address)+uint64(count)*cellSize > uint64(r.end) {
		stop(errIndex)
	}
}
