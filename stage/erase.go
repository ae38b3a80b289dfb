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

// eraseJoin returns j as a Join[any, any, any], which is a [JoinGatherer] if j is.
func eraseJoin[A, B, Out any](j Join[A, B, Out]) any {
	if j == nil {
		return nil
	}
	run := func(ctx context.Context, item Item, a, b any) (any, error) {
		return j.Run(ctx, item, as[A](a), as[B](b))
	}
	plain := funcJoin[any, any, any]{run, needsOf(j)}
	if g, ok := j.(JoinGatherer[A, B, Out]); ok {
		return erasedJoinGatherer[A, B, Out]{plain, g}
	}
	return plain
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

func (g erasedGatherer[In, Out]) RunAll(ctx context.Context, items []Item, in []any) []Result[any] {
	return eraseResults(g.typed.RunAll(ctx, items, allAs[In](in)))
}

type erasedJoinGatherer[A, B, Out any] struct {
	funcJoin[any, any, any]
	typed JoinGatherer[A, B, Out]
}

func (g erasedJoinGatherer[A, B, Out]) Batch(item Item) Batch { return g.typed.Batch(item) }

func (g erasedJoinGatherer[A, B, Out]) RunAll(ctx context.Context, items []Item, a, b []any) []Result[any] {
	return eraseResults(g.typed.RunAll(ctx, items, allAs[A](a), allAs[B](b)))
}

func eraseResults[T any](typed []Result[T]) (results []Result[any]) {
	for _, r := range typed {
		results = append(results, Result[any]{r.Value, r.Err})
	}
	return results
}

func allAs[T any](values []any) []T {
	all := make([]T, len(values))
	for i, v := range values {
		all[i] = as[T](v)
	}
	return all
}

// as is a type assertion that lets a nil interface value through.
func as[T any](v any) (t T) {
	if v == nil {
		return t
	}
	return v.(T)
}
