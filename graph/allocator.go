package graph

import "github.com/provegraph/provegraph/stage"

// An Allocator decides what fits in a [Pool] and hands out the grants. The pool
// decides whose turn it is.
//
// Its methods, and Release of its grants, are called one at a time under the
// scheduler's lock. They must not block, and of this package they may call only
// [Pool.Wake], [Request.Returned] and the methods that read an item or a lease.
type Allocator interface {
	// Size is the number of tokens, free or not, for statistics and spans.
	Size() int64
	// Check returns an error, which fails the item, if waiting cannot help. For a
	// request that would not fit even with every other grant released, the error
	// starts with [ErrNeverFits] and says what there is. Check is called when the
	// item is submitted, at which time it holds no lease, and again whenever
	// TryAcquire finds no space.
	Check(req Request) error
	// TryAcquire returns a grant, or a nil interface if the request must wait.
	// An error fails the item.
	TryAcquire(req Request) (stage.Grant, error)
}

// A Sharder is an [Allocator] whose tokens fall into independent parts, such as
// one mutex for each card. A waiter holds up only those of its own shard.
type Sharder interface {
	// Shard is called when the request starts to wait. The item then holds its
	// leases of all earlier resources.
	Shard(req Request) int
}

// A Request asks an [Allocator] for tokens.
type Request struct {
	// Item leads to the priority, the submitted value and the other leases.
	Item stage.Item
	// Amount is positive.
	Amount int64
	// Headroom is how many tokens must still be free after the grant: what is
	// unused of the pool's reserve, or 0 for an urgent item.
	Headroom int64
	// Shard is what a [Sharder] chose, in TryAcquire.
	Shard int
	// Returned, in TryAcquire, is for the grant to keep. When a stage frees a
	// part of the grant, calling it with that amount shrinks the lease and wakes
	// the waiters. It never blocks, so it may be called under the allocator's own
	// lock; otherwise call it after the part is free.
	Returned func(amount int64)
}
