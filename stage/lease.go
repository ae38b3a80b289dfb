package stage

import "context"

// A Grant is what a pool's allocator hands out: for a concrete allocator, the
// very extents or slot that the tokens stand for. [GrantOf] returns it typed.
type Grant interface {
	// Release frees all that is left of the grant. The graph calls it, once,
	// under the scheduler's lock, so it must not block; a stage calls
	// [Lease.Release] instead.
	Release()
}

// A Lease is a hold on tokens. It is safe for concurrent use. Package graph
// implements it, and methods may be added.
type Lease interface {
	// Amount is how many tokens the lease holds now.
	Amount() int64
	// Grant is what the allocator handed out, or nil if nothing is held.
	Grant() Grant
	// Return gives n tokens back to a counting pool, and runs no hooks. A part
	// of a concrete grant is returned through that grant's own methods.
	Return(n int64) error
	// Release runs the hooks and gives everything back. Calling it is optional
	// and calling it twice harmless. Once the job has failed, releasing a
	// PerItem lease is put off until no stage of the item is running.
	Release()
	// OnRelease adds a hook that runs before the tokens go back, the last added
	// first. It may block, for instance until a card has finished with the
	// memory. On a lease that is already released it runs at once.
	OnRelease(hook func())
	// Contended reports whether an item of a higher priority could start if
	// this PerStage lease were yielded. It costs one atomic load.
	Contended() bool
	// Yield does nothing unless the lease is contended. Otherwise it runs the
	// hooks, gives up the tokens and the worker, and blocks until it has both
	// again. The grant may then be a different one, so fetch it anew. After an
	// error, which means that ctx or the job is done, nothing is held and the
	// stage must return. Call it from one goroutine, before Run returns.
	Yield(ctx context.Context) error
}

// GrantOf returns the concrete grant that the item holds of r. It reports false
// if the item holds nothing, or a grant of another type.
func GrantOf[G Grant](item Item, r Resource) (G, bool) {
	g, ok := item.Lease(r).Grant().(G)
	return g, ok
}
