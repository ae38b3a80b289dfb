package solve

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/consensys/gnark/constraint/solver"
	"github.com/sourcegraph/conc"

	"github.com/provegraph/provegraph/gnark/internal/gnarkview"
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
	ctx     context.Context
	temps   []scalar
	bound   []boundHint
	workers []*worker
	alone   sync.Mutex // held by a hint that gnark's solver would run by itself

	// A hint is called only once, even if a failure makes the run go through its ops again.
	called   []bool
	mu       sync.Mutex
	failures map[int]error
}

// Run solves a job. Its errors are an [*UnsatisfiedError], a [*HintError], one of Commit's, or that of ctx.
// It returns the names of the hints that gnark's own code has computed although they have a fast form.
func (p *Program) Run(ctx context.Context, job Job) (slow []string, err error) {
	r := &run{Program: p, Job: job, ctx: ctx, temps: make([]scalar, p.temps), called: make([]bool, len(p.ops)), failures: map[int]error{}}
	r.bindHints()
	for range max(min(job.Config.NbTasks, runtime.GOMAXPROCS(0)), 1) {
		r.workers = append(r.workers, &worker{run: r})
	}
	defer r.wipe()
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

func (r *run) wipe() {
	clear(r.temps)
	for _, w := range r.workers {
		w.wipe()
	}
}

// A goroutine is worth starting for this many terms, and takes this many at a time.
const leastParallel, grain = 1 << 14, 1 << 13

func (r *run) take(first int, s step) error {
	return r.spread(r.workers[0], s.end-first, s.cost, func(w *worker, lo, hi int) error { return w.do(first+lo, first+hi) })
}

// spread calls work on ranges that make up [0, n), and cost so much in all. A worker that is one
// of several gets no help.
func (r *run) spread(own *worker, n, cost int, work func(w *worker, lo, hi int) error) error {
	each, helpers := max(n*grain/max(cost, 1), 1), min(len(r.workers), cost/leastParallel, n)
	var next atomic.Int64
	loop := func(w *worker) error {
		for lo := int(next.Add(int64(each))) - each; lo < n; lo = int(next.Add(int64(each))) - each {
			err := r.ctx.Err()
			if err == nil {
				err = work(w, lo, min(lo+each, n))
			}
			if err != nil {
				next.Store(int64(n))
				return err
			}
		}
		return nil
	}
	if helpers < 2 || own.inTeam {
		return loop(own)
	}
	var team conc.WaitGroup
	errs := make([]error, helpers)
	for i, w := range r.workers[:helpers] {
		if w.inTeam = true; i > 0 {
			team.Go(func() { errs[i] = loop(w) })
		}
	}
	errs[0] = loop(own)
	team.Wait()
	for _, w := range r.workers {
		w.inTeam = false
	}
	return cmp.Or(errs...)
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
	w.divisions = w.divisions[:0]
	for n, i := range order {
		o := &r.ops[i]
		if n > 0 && o.level != r.ops[order[n-1]].level || len(w.divisions) > grain {
			if w.divide(); r.ctx.Err() != nil {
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
