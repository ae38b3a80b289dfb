package solve

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/tasks"
)

// A Job is one witness to solve.
type Job struct {
	// Config has every hint that the system needs.
	Config solver.Config
	// Commit takes the place of the hint for commitments. It may overwrite its inputs.
	Commit func(in []scalar) (scalar, error)

	// Inputs are the public and secret values, in Montgomery form.
	Inputs []scalar
	// Wires receives a plain value for each. A and B, unless they are nil, receive the two
	// sides of each row, plain too.
	Wires, A, B []scalar
}

// An UnsatisfiedError names the first row that does not hold, in the order of gnark's solver.
type UnsatisfiedError struct{ Row int }

func (e *UnsatisfiedError) Error() string { return fmt.Sprintf("constraint #%d does not hold", e.Row) }

// A HintError is a hint's error or panic, which may hold values.
type HintError struct {
	Name string
	Err  error
}

func (e *HintError) Error() string { return "hint " + e.Name + " failed" }

// run is the state of one call of [Program.Run].
type run struct {
	*Program
	Job
	ctx   context.Context
	field field
	temps []scalar
	bound []boundHint
	plan  *tasks.Plan
	team  tasks.Team[*worker]

	called   []bool // for each op, whether its hint's own code has run
	mu       sync.Mutex
	failures map[int]error
}

// Run solves a job. Its errors are an [*UnsatisfiedError], a [*HintError], one of Commit's, or that of ctx.
// It returns the names of the hints that gnark's own code has computed although they have a fast form.
func (p *Program) Run(ctx context.Context, job Job) (slow []string, err error) {
	r := &run{Program: p, Job: job, ctx: ctx, field: newField(arith.ID(p.curve).Fr()), called: make([]bool, len(p.ops)), failures: map[int]error{}}
	r.plan = p.planFor(r.bindHints())
	workers, dismiss := r.hire(max(min(job.Config.NbTasks, runtime.GOMAXPROCS(0)), 1))
	defer dismiss()
	job.Wires[0] = scalar{1}
	r.field.FromMontgomeryVector(job.Wires[1:][:len(job.Inputs)], job.Inputs)

	var solved []bool // nil if all are
	if err = r.team.Run(ctx, r.plan, workers); err != nil && ctx.Err() == nil {
		solved, err = workers[0].findFirstFailure(err)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	workers[0].printMessages(solved)
	return r.slowHints(), err
}

// hire gives the run its workers and temporaries. dismiss wipes them, and keeps them for the next.
func (r *run) hire(count int) (_ []*worker, dismiss func()) {
	workers, temps := r.idleWorkers.take(), r.idleTemps.take()
	for len(*workers) < count {
		*workers = append(*workers, new(worker))
	}
	for _, w := range *workers {
		w.run = r
	}
	if *temps == nil {
		*temps = hostmem.Make[scalar](r.Program.temps)
	}
	r.temps = *temps
	return (*workers)[:count], func() {
		for _, w := range *workers {
			w.wipe()
			w.run = nil
		}
		arith.Parallel(len(r.temps), 1<<16, func(lo, hi int) { clear(r.temps[lo:hi]) })
		r.idleWorkers.put(workers)
		r.idleTemps.put(temps)
	}
}

// findFirstFailure goes through the ops again in the order of gnark's solver, so as to fail where that
// would. It returns the wires that gnark would have solved by then.
func (w *worker) findFirstFailure(known error) (solved []bool, _ error) {
	solved = make([]bool, w.wires)
	for wire := range 1 + len(w.Inputs) {
		solved[wire] = true
	}
	w.wipe()
	ops, ends := w.byLevel(func(*op) bool { return true })
	for first := uint32(0); len(ends) > 0 && w.ctx.Err() == nil; first, ends = ends[0], ends[1:] {
		for _, i := range ops[first:ends[0]] {
			if err := w.one(int(i)); err != nil {
				w.Settle()
				return solved, err
			}
			o := &w.ops[i]
			for wire := o.out; wire-o.out < o.outputs() && int(wire) < w.wires; wire++ {
				solved[wire] = true
			}
			if len(w.divisions) >= mostOwed {
				w.Settle()
			}
		}
		w.Settle()
	}
	return solved, known
}

const mostOwed = 1 << 12
