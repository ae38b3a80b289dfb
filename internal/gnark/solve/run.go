package solve

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/consensys/gnark/constraint/solver"

	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

// A Job is one witness to solve.
type Job struct {
	System gnarkview.System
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
	temps []scalar
	bound []boundHint
	team
	alone sync.Mutex // held by a hint that gnark's solver would run by itself

	called   []bool // for each op, whether its hint's own code has run
	mu       sync.Mutex
	failures map[int]error
}

// Run solves a job. Its errors are an [*UnsatisfiedError], a [*HintError], one of Commit's, or that of ctx.
// It returns the names of the hints that gnark's own code has computed although they have a fast form.
func (p *Program) Run(ctx context.Context, job Job) (slow []string, err error) {
	r := &run{Program: p, Job: job, ctx: ctx, temps: make([]scalar, p.temps), called: make([]bool, len(p.ops)), failures: map[int]error{}}
	r.bindHints()
	r.hire(max(min(job.Config.NbTasks, runtime.GOMAXPROCS(0)), 1))
	defer clear(r.temps)
	defer r.dismiss()
	job.Wires[0] = scalar{1}
	p.field.FromMontgomeryVector(job.Wires[1:][:len(job.Inputs)], job.Inputs)

	first := 0
	for _, s := range p.steps {
		if err = r.take(first, s); err != nil {
			break
		}
		first = s.end
	}
	var solved []bool // nil if all are
	if err != nil && ctx.Err() == nil {
		solved, err = r.findFirstFailure(err)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	r.printLogs(solved)
	return r.slowHints(), err
}

func (r *run) take(first int, s step) error {
	own := r.workers[0]
	if s.cost < leastSpread { // as most are, so it spares them a closure
		return cmp.Or(r.ctx.Err(), own.do(first, s.end))
	}
	return own.spread(s.end-first, s.cost, func(w *worker, lo, hi int) error { return w.do(first+lo, first+hi) })
}

// findFirstFailure goes through the ops again in the order of gnark's solver, so as to fail where that
// would. It returns the wires that gnark would have solved by then.
func (r *run) findFirstFailure(known error) (solved []bool, _ error) {
	order := make([]int32, len(r.ops))
	for i := range order {
		order[i] = int32(i)
	}
	// The sums were added in the order of the instructions.
	slices.SortFunc(order, func(i, j int32) int {
		return cmp.Or(cmp.Compare(r.ops[i].level, r.ops[j].level), cmp.Compare(r.ops[i].first, r.ops[j].first))
	})
	solved = make([]bool, r.wires)
	for wire := range 1 + len(r.Inputs) {
		solved[wire] = true
	}
	w := r.workers[0]
	for n, i := range order {
		o := &r.ops[i]
		if n > 0 && o.level != r.ops[order[n-1]].level || len(w.divisions) > grain {
			w.divide()
			if r.ctx.Err() != nil {
				break
			}
		}
		if err := w.one(int(i)); err != nil {
			w.divide()
			return solved, err
		}
		for wire := o.out; wire-o.out < o.outputs() && int(wire) < r.wires; wire++ {
			solved[wire] = true
		}
	}
	return solved, known
}
