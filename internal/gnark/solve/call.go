package solve

import (
	"errors"
	"math/big"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/consensys/gnark/constraint/solver"
	"github.com/consensys/gnark/frontend/cs"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/arith"
)

// CommitmentHint is the one that stands for a commitment.
var CommitmentHint = solver.GetHintID(cs.Bsb22CommitmentComputePlaceholder)

// ErrBadCommitment is the error for a hint of a commitment that has no place for its result.
var ErrBadCommitment = errors.New("the constraint system is damaged: its commitments and their hints disagree")

// boundHint is a hint as one run has it.
type boundHint struct {
	hint
	original solver.Hint
	fast     fastHint // may be nil
	slow     atomic.Bool
}

// bindHints returns the order that they must keep.
func (r *run) bindHints() hintOrder {
	r.bound = make([]boundHint, len(r.hints))
	order := hintOrder{kept: make([]bool, len(r.hints)), single: r.Config.NbTasks == 1}
	for i, h := range r.hints {
		b := &r.bound[i]
		b.hint, b.original = h, r.Config.HintFunctions[h.id]
		if h.id == CommitmentHint {
			continue
		}
		name := solver.GetHintName(b.original)
		order.kept[i] = mayShareState(name)
		if name == h.name {
			b.fast = fastHints[name]
		}
		b.slow.Store(fastHints[h.name] != nil && b.fast == nil)
	}
	return order
}

func (r *run) slowHints() (names []string) {
	for i := range r.bound {
		if r.bound[i].slow.Load() {
			names = append(names, r.bound[i].name)
		}
	}
	return names
}

// scratch is the memory of a worker's hints.
type scratch struct {
	inputs  []scalar
	numbers []big.Int
	limbs   limbScratch
}

func (s *scratch) wipe() {
	clear(s.inputs[:cap(s.inputs)])
	for i := range s.numbers {
		words := s.numbers[i].Bits()
		clear(words[:cap(words)])
	}
	s.limbs = limbScratch{}
}

const manyInputs = 1 << 11

// call runs a hint. It calls the caller's or gnark's code only once, even if a failure makes the run go through its ops again.
func (w *worker) call(i int) error {
	if w.called[i] {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.failures[i]
	}
	o := &w.ops[i]
	if o.count < manyInputs {
		w.inputs = slices.Grow(w.inputs[:0], int(o.count))[:o.count]
		w.evaluateAll(w.inputs, o.first)
		return w.callWith(i, w.inputs)
	}
	// Any worker may get a hint with a million inputs, and none of them should keep the memory for that.
	buffer := w.idleScalars.take()
	*buffer = slices.Grow((*buffer)[:0], int(o.count))
	in := (*buffer)[:o.count]
	defer w.idleScalars.put(buffer)
	defer clear(in)
	w.team.Spread(w, len(in), opCost*int64(len(in)), func(w *worker, lo, hi int) { w.evaluateAll(in[lo:hi], o.first+uint32(lo)) })
	return w.callWith(i, in)
}

func (w *worker) callWith(i int, in []scalar) error {
	o := &w.ops[i]
	h, out := &w.bound[o.which], w.Wires[o.out:][:o.extra]
	if h.fast != nil {
		if h.fast(w, in, out) {
			return nil
		}
		h.slow.Store(true)
	}
	err := w.callSlow(o, in, out)
	w.called[i] = true
	if err != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.failures[i] = err
	}
	return err
}

func (w *worker) callSlow(o *op, in, out []scalar) (err error) {
	h := &w.bound[o.which]
	if h.id == CommitmentHint {
		if len(out) != 1 {
			return ErrBadCommitment
		}
		out[0], err = w.Commit(in)
		return err
	}
	if err := w.ctx.Err(); err != nil {
		return err
	}
	if err := w.callOriginal(h.original, in, out); err != nil {
		return &HintError{h.name, err}
	}
	return nil
}

func (w *worker) callOriginal(hint solver.Hint, in, out []scalar) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &graph.PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	if n := 1 + len(in) + len(out); len(w.numbers) < n {
		w.numbers = append(w.numbers, make([]big.Int, n-len(w.numbers))...)
	}
	// A hint may change any of its arguments, and may replace its outputs.
	arguments := make([]*big.Int, 1+len(in)+len(out))
	for i := range arguments {
		switch arguments[i] = w.numbers[i].SetUint64(0); {
		case i == 0:
			setBig(arguments[i], &w.field.r)
		case i <= len(in):
			setBig(arguments[i], &in[i-1])
		}
	}
	results := arguments[1+len(in):]
	if err := hint(arguments[0], arguments[1:1+len(in):1+len(in)], results); err != nil {
		return err
	}
	for i, v := range results {
		var fits bool
		out[i], fits = arith.ScalarFromBig(v)
		if !fits || !out[i].Less(w.field.r) {
			out[i] = w.curve.ScalarFromBig(v)
		}
	}
	return nil
}

// setBig sets z to x. Every supported processor has words of 64 bits.
func setBig(z *big.Int, x *scalar) *big.Int {
	return z.SetBits(append(z.Bits()[:0], big.Word(x[0]), big.Word(x[1]), big.Word(x[2]), big.Word(x[3])))
}
