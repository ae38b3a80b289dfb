// Package stage defines what a stage is: a typed function, the tokens it needs
// and the leases through which it holds them. Package graph wires stages
// together and runs them.
//
// # The life of an item
//
// An item is one value submitted to a graph. Before any work, the graph asks
// every stage what that item will need ([Needer]), and refuses an item that
// can never fit. The item then visits each stage once. [Stage.Run] receives the
// output of the stage before it and an [Item], which leads to the submitted
// value ([InputOf]) and to the item's leases.
//
// A stage never waits for a token. The graph takes them beforehand, in one of
// two ways that the [Resource] decides:
//
//   - [PerItem], for memory. The item's peak over all stages is taken in one
//     grant, ahead of the first stage that needs any. The [Lease] outlives that
//     stage, and any later one may return a part or the whole. The rest goes
//     back when the item ends, however it ends.
//   - [PerStage], for a lock such as the GPU mutex. It is taken last, when the
//     stage can start at once, and returned when the stage does. A long stage
//     calls [Lease.Yield] between batches to let more urgent work through.
//
// Tie whatever the tokens stand for to the lease with [Lease.OnRelease], or
// with [Share] when two branches read it. It is then freed on every exit:
// success, error, panic and cancellation.
//
// # Stages by name
//
// [Define] describes a stage and its options as a [Factory]. Put in a
// [Registry], it can be chosen and wired by a configuration file.
package stage
