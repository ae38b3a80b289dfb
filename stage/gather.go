package stage

import "context"

// A Gatherer is a [Stage] that can work on several items together, for less than
// they would cost one by one. When a worker takes an item, the graph adds others of
// the same priority and [Batch.Key] that are waiting for the stage. An item that is
// alone goes to Run. A stage in a fused group gathers nothing.
type Gatherer[In, Out any] interface {
	Stage[In, Out]
	// Batch says with which items this one may be gathered. Like [Need.Amount], it is
	// called when the item is submitted.
	Batch(item Item) Batch
	// RunAll returns a result for each of two or more items. Only the first item holds
	// the stage's PerStage tokens, and they last for the whole call. ctx is done once
	// every item's job has ended, and carries the span of the shared work.
	RunAll(ctx context.Context, items []Item, in []In) []Result[Out]
}

// A JoinGatherer is to a [Join] what a [Gatherer] is to a [Stage].
type JoinGatherer[A, B, Out any] interface {
	Join[A, B, Out]
	Batch(item Item) Batch
	RunAll(ctx context.Context, items []Item, a []A, b []B) []Result[Out]
}

// A Batch describes the items that a [Gatherer] can take together.
type Batch struct {
	// Key is a comparable value that they have in common, such as a proving key.
	Key any
	// Size is the most that are worth taking at once. Below 2, the item goes alone.
	Size int
}

// Light is implemented by a graph's input that may be small although it is not gathered.
type Light interface {
	// Share is how many such items take one place in a queue. Above 1, the item also
	// gets the workers that a stage has for small items.
	Share() int
}

// A Result is one item's outcome in a batch. An error fails that item's job and no other.
type Result[T any] struct {
	Value T
	Err   error
}
