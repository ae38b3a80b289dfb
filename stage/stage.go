package stage

import "context"

// A Stage turns one value into another.
type Stage[In, Out any] interface {
	// Run works on one item, and may be called for several items at once. It
	// should return soon after ctx is done. ctx carries the stage's span.
	//
	// After a fork every branch receives the same value, so none may change it.
	Run(ctx context.Context, item Item, in In) (Out, error)
}

// A Join is a stage with two inputs, both derived from the same item.
type Join[A, B, Out any] interface {
	// Run is called as [Stage.Run] is, once both inputs have arrived.
	Run(ctx context.Context, item Item, a A, b B) (Out, error)
}

// A Needer is a [Stage] or [Join] that needs tokens.
type Needer interface {
	// Needs is called once, when the graph is checked.
	Needs() []Need
}

// Func makes a stage of a function and its needs.
func Func[In, Out any](run func(ctx context.Context, item Item, in In) (Out, error), needs ...Need) Stage[In, Out] {
	if run == nil {
		return nil
	}
	return funcStage[In, Out]{run, needs}
}

// JoinFunc makes a join of a function and its needs.
func JoinFunc[A, B, Out any](run func(ctx context.Context, item Item, a A, b B) (Out, error), needs ...Need) Join[A, B, Out] {
	if run == nil {
		return nil
	}
	return funcJoin[A, B, Out]{run, needs}
}

type funcStage[In, Out any] struct {
	run   func(context.Context, Item, In) (Out, error)
	needs []Need
}

func (s funcStage[In, Out]) Needs() []Need { return s.needs }

func (s funcStage[In, Out]) Run(ctx context.Context, item Item, in In) (Out, error) {
	return s.run(ctx, item, in)
}

type funcJoin[A, B, Out any] struct {
	run   func(context.Context, Item, A, B) (Out, error)
	needs []Need
}

func (j funcJoin[A, B, Out]) Needs() []Need { return j.needs }

func (j funcJoin[A, B, Out]) Run(ctx context.Context, item Item, a A, b B) (Out, error) {
	return j.run(ctx, item, a, b)
}
