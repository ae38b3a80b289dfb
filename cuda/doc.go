// Package cuda binds NVIDIA's driver at run time, without cgo, and holds the
// compiled images of provegraph's kernels.
//
// [Load] opens the driver, and [Driver.Open] gives the [Context] of one card,
// which makes everything else. Any goroutine may use a Context. A [Stream]
// serves one goroutine at a time: work is queued on it without waiting, and
// [Stream.Sync] waits and reports the first error.
//
// Host memory that a card uses asynchronously must stay where it is: map it
// outside Go's heap and pass it to [Context.Register].
package cuda
