package program

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/lockstep"
	"github.com/provegraph/provegraph/internal/tasks"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/printer"
)

// A Host does the work that a program cannot do itself, for one goroutine at a time.
type Host interface {
	// Serve finds a request's arguments in cells, and leaves its results there. If the
	// request sets signals, table[0] is the number of the first.
	Serve(job *Job, request uint32, table []uint32, cells []number.Value) error
	// Release frees its memory.
	Release()
}

// ErrOrder is a host's answer to a request that it can serve only in a job that runs in order.
var ErrOrder = errors.New("it must run in order")

// A Job is one calculation.
type Job struct {
	Context context.Context
	Printer *printer.Printer
	// InOrder is false while tasks run, in which case an earlier check may yet fail.
	InOrder bool

	pool    *Pool
	witness []arith.Scalar
	shared  values
}

// values hold parts of a witness, so they lie outside Go's heap, where no core dump has them.
type values []number.Value

func newValues(n int) (values, error) {
	memory, err := hostmem.Reserve(int64(n+1) * int64(valueSize))
	return unsafe.Slice((*number.Value)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(valueSize)), err
}

func (v values) release() {
	_ = hostmem.Unmap(arith.View[byte](v)) // it can only fail for memory that is not mapped
}

// A stock keeps what is idle.
type stock[T any] struct {
	mutex sync.Mutex
	idle  []T
}

func (s *stock[T]) take(create func() (T, error)) (T, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.idle) == 0 {
		return create()
	}
	last := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	return last, nil
}

func (s *stock[T]) put(v T) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.idle = append(s.idle, v)
}

// A Pool runs a program for any number of inputs at once.
type Pool struct {
	program *Program
	curve   curve.Curve
	field   *number.Field // for FromScalar, which changes nothing in it
	newHost func() Host
	runners stock[*runner]
	shared  stock[values]

	running    atomic.Int64
	needsOrder atomic.Bool // a valid input has met [ErrOrder], and the next is likely to
}

// NewPool returns a pool. newHost may be nil if the program makes no requests.
func NewPool(p *Program, c curve.Curve, newHost func() Host) *Pool {
	return &Pool{program: p, curve: c, field: number.NewField(c), newHost: newHost}
}

// Bytes returns the memory that the program itself takes.
func (p *Program) Bytes() int64 {
	words := 4*len(p.code) + 4*len(p.places) + len(p.table) + len(p.zeroed) + len(p.wires)
	return 4*int64(words) + int64(len(p.constants))*int64(valueSize)
}

// WorkingBytes returns the memory of one calculation on one core, without its witness and its host's.
func (p *Program) WorkingBytes() int64 {
	return int64(len(p.constants)+int(p.registers)+p.shared) * int64(valueSize)
}

// Divides reports whether the program has divisions, and no request, which might take any time.
func (p *Program) Divides() bool {
	has := func(op opcode) bool {
		return slices.ContainsFunc(p.code, func(in instruction) bool { return opcode(in.result) == op })
	}
	return has(opcode(number.Div)) && !has(opRequest)
}

// Interprets reports whether the host sets signals.
func (p *Program) Interprets() bool { return p.wires != nil }

func (p *Pool) newRunner() (*runner, error) {
	memory, err := newValues(len(p.program.constants) + int(p.program.registers))
	r := &runner{values: memory, program: p.program, field: number.NewField(p.curve)}
	copy(memory, p.program.constants)
	if p.newHost != nil {
		r.host = p.newHost()
	}
	return r, err
}

func (j *Job) hire() (r *runner, err error) {
	if r, err = j.pool.runners.take(j.pool.newRunner); err == nil {
		r.job = j
	}
	return r, err
}

// dismiss erases the first registers, which are all that a runner has used.
func (r *runner) dismiss(registers uint32) {
	clear(r.registers()[:registers])
	pool := r.job.pool
	r.job, r.field.Invert = nil, nil
	pool.runners.put(r)
}

// Run computes the witness of the inputs. It runs as tasks while that leaves each calculation two cores.
// Those find some failure, and not the first, so a calculation that fails is repeated in order.
func (p *Pool) Run(ctx context.Context, inputs, witness []arith.Scalar, to *printer.Printer) error {
	running, program := p.running.Add(1), p.program
	defer p.running.Add(-1)
	shared, err := p.shared.take(func() (values, error) { return newValues(program.shared) })
	if err != nil {
		return err
	}
	defer p.shared.put(shared)
	if tasks.Grain != 0 { // the race detector watches only Go's heap
		shared = make(values, len(shared))
	}
	job := &Job{Context: ctx, Printer: to, pool: p, witness: witness, shared: shared}
	defer clear(shared[:program.inputs])
	for i := range inputs {
		p.field.FromScalar(&shared[i], &inputs[i])
	}
	for _, wire := range program.zeroed {
		witness[wire] = arith.Scalar{}
	}

	var asTasks error
	invert := lockstep.InverterOf(ctx)
	if cores := runtime.GOMAXPROCS(0); program.plan != nil && invert == nil && !p.needsOrder.Load() && (2*running <= int64(cores) || tasks.Grain != 0) {
		if asTasks = job.runTasks(cores); asTasks == nil || ctx.Err() != nil {
			return asTasks
		}
	}
	job.InOrder = true
	r, err := job.hire()
	if err != nil {
		return err
	}
	defer r.dismiss(program.registers)
	r.field.Invert = invert
	switch err := r.run(program.inOrder, program.table); {
	case err != nil || asTasks == nil:
		return err
	case !errors.Is(asTasks, ErrOrder):
		return fmt.Errorf("it succeeded only in order, since in a task %s", asTasks.Error())
	}
	p.needsOrder.Store(true)
	return nil
}

// A worker takes a runner when it is first given work.
type worker struct {
	job    *Job
	runner *runner
}

func (w *worker) Do(first, _ int) (_ int, err error) {
	if w.runner == nil {
		if w.runner, err = w.job.hire(); err != nil {
			w.runner = nil
			return 0, err
		}
	}
	p := w.runner.program
	step, _ := slices.BinarySearch(p.plan.Steps, uint32(first))
	return 0, w.runner.run(p.steps[step], p.table)
}

func (*worker) Settle() {}

func (j *Job) runTasks(cores int) error {
	p, workers := j.pool.program, make([]*worker, cores)
	for i := range workers {
		workers[i] = &worker{job: j}
	}
	err := new(tasks.Team[*worker]).Run(j.Context, p.plan, workers)
	for _, w := range workers {
		if w.runner != nil {
			w.runner.dismiss(p.stepRegisters)
		}
	}
	const leastErased = 1 << 14
	arith.Parallel(p.shared-p.inputs, leastErased, func(lo, hi int) { clear(j.shared[p.inputs:][lo:hi]) })
	return err
}

// Call runs an entry whose signals start at that one. It finds the arguments in cells, and leaves the results there.
func (j *Job) Call(entry int, signals uint32, cells []number.Value) error {
	r, err := j.hire()
	if err != nil {
		return err
	}
	b, registers := &r.program.entries[entry], unsafe.Pointer(&r.registers()[0])
	defer r.dismiss(b.top)
	for i, param := range b.params {
		if param != unread {
			at(registers, param).Set(&cells[i])
		}
	}
	err = r.run(r.program.bodies[b.index], resolve(b.layout, signals, r.program.wires))
	for i, result := range b.results {
		cells[i].Set(at(registers, result))
	}
	return err
}

// SetSignal sets a signal's wire, if it has one.
func (j *Job) SetSignal(field *number.Field, signal uint32, v *number.Value) error {
	if wire := j.pool.program.wires[signal] - 1; wire != noWire {
		return j.setWire(field, wire, v)
	}
	return nil
}

func (j *Job) setWire(field *number.Field, wire uint32, v *number.Value) error {
	if v.Small == number.Garbage {
		return ErrGarbage
	}
	field.ToScalar(&j.witness[wire], v)
	return nil
}

// Close frees the memory. No calculation may be under way.
func (p *Pool) Close() error {
	for _, r := range p.runners.idle {
		r.values.release()
		if r.host != nil {
			r.host.Release()
		}
	}
	for _, shared := range p.shared.idle {
		shared.release()
	}
	p.runners.idle, p.shared.idle = nil, nil
	return nil
}
