package stage

import (
	"context"
	"reflect"
)

// An Instance is a [Stage] or [Join] whose types are known only at run time. It
// is the form in which a graph holds every stage.
type Instance struct {
	Inputs []reflect.Type // one, or two for a join
	Output reflect.Type
	Needs  []Need
	// Run takes values of the input types; b is nil unless this is a join. Run
	// itself is nil if the stage was.
	Run func(ctx context.Context, item Item, a, b any) (any, error)
	// Gathering is nil unless the stage is a [Gatherer].
	Gathering *Gathering
}

// Erase returns s as an [Instance].
func Erase[In, Out any](s Stage[In, Out]) Instance {
	inst := Instance{Inputs: []reflect.Type{reflect.TypeFor[In]()}, Output: reflect.TypeFor[Out]()}
	if n, ok := s.(Needer); ok {
		inst.Needs = n.Needs()
	}
	if g, ok := s.(Gatherer[In, Out]); ok {
		inst.Gathering = eraseGatherer(g)
	}
	if s != nil {
		inst.Run = func(ctx context.Context, item Item, a, _ any) (any, error) {
			return s.Run(ctx, item, as[In](a))
		}
	}
	return inst
}

// EraseJoin returns j as an [Instance].
func EraseJoin[A, B, Out any](j Join[A, B, Out]) Instance {
	inst := Instance{Inputs: []reflect.Type{reflect.TypeFor[A](), reflect.TypeFor[B]()}, Output: reflect.TypeFor[Out]()}
	if n, ok := j.(Needer); ok {
		inst.Needs = n.Needs()
	}
	if j != nil {
		inst.Run = func(ctx context.Context, item Item, a, b any) (any, error) {
			return j.Run(ctx, item, as[A](a), as[B](b))
		}
	}
	return inst
}

// as is a type assertion that lets a nil interface value through.
func as[T any](v any) (t T) {
	if v == nil {
		return t
	}
	return v.(T)
}
