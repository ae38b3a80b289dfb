// Package lockstep lets computations share their inversions, also where each one's divisions form a chain.
package lockstep

import (
	"context"
	"iter"

	"github.com/provegraph/provegraph/internal/arith"
)

// An Inverter replaces an element in Montgomery form by its inverse. Only the goroutine that was given it may call it.
type Inverter func(*arith.Scalar)

type inverterKey struct{}

// InverterOf returns nil outside [Run].
func InverterOf(ctx context.Context) Inverter {
	invert, _ := ctx.Value(inverterKey{}).(Inverter)
	return invert
}

// Run calls work for each number below n, on one core. Each call goes on until it needs an inversion, and
// then waits for the others to get that far or to end. So no call may wait for another in any other way.
func Run(ctx context.Context, field arith.Field, n int, work func(ctx context.Context, i int)) {
	steps := make([]func() (*arith.Scalar, bool), n)
	for i := range steps {
		next, stop := iter.Pull(func(yield func(*arith.Scalar) bool) {
			work(context.WithValue(ctx, inverterKey{}, Inverter(func(x *arith.Scalar) { yield(x) })), i)
		})
		defer stop()
		steps[i] = next
	}
	places, values := make([]*arith.Scalar, 0, n), make([]arith.Scalar, 0, n)
	defer clear(values[:n])
	for {
		places, values = places[:0], values[:0]
		for _, step := range steps {
			if x, waits := step(); waits {
				places, values = append(places, x), append(values, *x)
			}
		}
		if len(places) == 0 {
			return
		}
		field.InverseVector(values, values)
		for i, x := range places {
			*x = values[i]
		}
	}
}
