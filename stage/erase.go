package stage

import "context"

// erase returns s as a Stage[any, any], which is a [Gatherer] if s is.
func erase[In, Out any](s Stage[In, Out]) any {
	if s == nil {
		return nil
	}
	run := func(ctx context.Context, item Item, in any) (any, error) { return s.Run(ctx, item, as[In](in)) }
	plain := funcStage[any, any]{run, needsOf(s)}
	if g, ok := s.(Gatherer[In, Out]); ok {
		return erasedGatherer[In, Out]{plain, g}
	}
	return plain
}

// eraseJoin returns j as a Join[any, any, any].
func eraseJoin[A, B, Out any](j Join[A, B, Out]) any {
	if j == nil {
		return nil
	}
	run := func(ctx context.Context, item Item, a, b any) (any, error) {
		return j.Run(ctx, item, as[A](a), as[B](b))
	}
	return JoinFunc(run, needsOf(j)...)
}

func needsOf(s any) []Need {
	if n, ok := s.(Needer); ok {
		return n.Needs()
	}
	return nil
}

type erasedGatherer[In, Out any] struct {
	funcStage[any, any]
	typed Gatherer[In, Out]
}

func (g erasedGatherer[In, Out]) Batch(item Item) Batch { return g.typed.Batch(item) }

func (g erasedGatherer[In, Out]) RunAll(ctx context.Context, items []Item, values []any) (results []Result[any]) {
	in := make([]In, len(values))
	for i, v := range values {
		in[i] = as[In](v)
	}
	for _, r := range g.typed.RunAll(ctx, items, in) {
		results = append(results, Result[any]{r.Value, r.Err})
	}
	return results
}

// as is a type assertion that lets a nil interface value through.
func as[T any](v any) (t T) {
	if v == nil {
		return t
	}
	return v.(T)
}
