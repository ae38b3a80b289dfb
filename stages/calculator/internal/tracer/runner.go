package tracer

import (
	"slices"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/stages/calculator/internal/lowered"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/program"
)

// A site is a place at which a program calls on the runner.
type site struct {
	Kind kind
	// A function or a template is given its Arguments, with the request's in place of those that are unknown.
	Function, Results uint32
	Arguments         []number.Value
	// Rewinds is set if the request's last argument is a position to which the printer goes back.
	Rewinds bool
	Text    string
}

type kind uint8

const (
	runFunction kind = iota
	runTemplate
	askPosition // the printer's
	logText
	logValue
	giveUp
)

// A runner is the host of a traced program. It gets its memory when it first has to interpret.
type runner struct {
	interpreter
	calculator *Calculator
	job        *program.Job
	cells      []number.Value
}

func (c *Calculator) newRunner() program.Host {
	r := &runner{calculator: c}
	r.interpreter = interpreter{memory: memory{module: c.module}, field: number.NewField(c.Curve), runner: r, watch: c.module.NextRecord}
	return r
}

func (r *runner) Release() {
	r.release()
	r.callers, r.used = nil, 0
}

func (r *runner) Serve(job *program.Job, request uint32, table []uint32, cells []number.Value) (err error) {
	defer func() {
		clear(r.cells)
		if err != nil {
			r.Release()
		}
		r.job, r.ctx = nil, nil
	}()
	defer catch(&err)
	r.job, r.ctx, r.ticks = job, job.Context, 0
	switch s := &r.calculator.sites[request]; s.Kind {
	case giveUp:
		return errUnusual
	case askPosition:
		cells[0].Small = job.Printer.Position
	case logText:
		r.log(s, nil)
	case logValue:
		r.log(s, &cells[0])
	case runFunction:
		r.runFunction(s, cells)
	case runTemplate:
		r.runTemplate(s, r.module.Signals+(table[0]-1)*cellSize, cells)
	}
	return nil
}

// prepare returns a site's arguments, and the cells that are not among them.
func (r *runner) prepare(s *site, cells []number.Value) (arguments, rest []number.Value) {
	if r.bytes == nil {
		r.load(r.field, r.calculator.memory)
	}
	r.cells = append(r.cells[:0], s.Arguments...)
	for i := range r.cells {
		if r.cells[i].Small >= unknown {
			r.cells[i], cells = cells[0], cells[1:]
		}
	}
	return r.cells, cells
}

func (r *runner) runFunction(s *site, cells []number.Value) {
	arguments, rest := r.prepare(s, cells)
	if s.Rewinds && r.job.InOrder {
		r.job.Printer.Position = rest[0].Small
	}
	top := r.word(lowered.StackPointer)
	results, _ := r.invoke(s.Function, s.Results, arguments)
	copy(cells, results)
	r.pop(top, s.Results*cellSize)
}

func (r *runner) runTemplate(s *site, start uint32, cells []number.Value) {
	inputs, _ := r.prepare(s, cells)
	for i := range inputs {
		*r.write(start + (s.Results+uint32(i))*cellSize) = inputs[i]
	}
	r.dropRecords()
	r.start(s.Function, start)
	for _, address := range r.touched[len(inputs):] { // the caller has set the inputs' wires
		if signal := r.signalAt(address); r.assigned[signal] {
			r.stopIf(r.job.SetSignal(r.field, signal, r.cell(address)))
		}
	}
	copy(cells, r.memory.cells(start, s.Results))
	r.unassign(0)
}

// runEntry runs a component for the interpreter, if its template has been traced.
func (r *runner) runEntry(template, record uint32) bool {
	e, isTraced := r.calculator.entries[template]
	if !isTraced || len(r.callers) == 1 {
		return false
	}
	start, count := r.word(record+lowered.RecordSignals), max(len(e.params), len(e.results))
	clear(r.cells)
	r.cells = slices.Grow(r.cells[:0], count)[:count]
	for i, offset := range e.params {
		r.cells[i] = *r.cell(start + offset)
	}
	r.stopIf(r.job.Call(e.index, r.signalAt(start), r.cells))
	for i, offset := range e.results {
		*r.write(start + offset) = r.cells[i]
	}
	return true
}

// reach is called for a signal that an index points to. If that is not assigned, it may be another
// component's, which only the real calculator has. So it is garbage, unless it is written first.
func (r *runner) reach(address uint32) {
	if !r.isSignal(address) || (address-r.module.Signals)%cellSize != 0 {
		stop(errIndex)
	}
	if !r.assigned[r.signalAt(address)] {
		r.cell(address).Small, r.touched = number.Garbage, append(r.touched, address)
	}
}

func (r *runner) log(s *site, v *number.Value) {
	switch p := r.job.Printer; {
	case p.Log.Writer == nil:
	case !r.job.InOrder:
		stop(program.ErrOrder)
	case s.Kind == logText:
		p.Text(s.Text)
	case v.Small == number.Garbage:
		stop(program.ErrGarbage)
	default:
		var value arith.Scalar
		r.field.ToScalar(&value, v)
		p.Value(value)
	}
}
