// Package graph wires stages into a graph, checks it, and runs jobs through it
// with bounded queues, token pools and priorities.
//
// # Wiring
//
// In Go, start from [Input], add stages with [Then] and [Join], and finish with
// [Wire]; ports are typed, so a wrong wiring does not compile. From a
// configuration, give [Resolve] a [Spec]. Either way the result is a [Plan]: a
// topology that cannot deadlock, which can be drawn without any pool or device.
// [Plan.Start] binds it to its pools.
//
// # The life of a job
//
// [Graph.SubmitAll] sizes every item's needs, refuses the job if one can never
// fit, and blocks until the job is over. Each item is admitted when the first
// stage has room for it. At every stage it then
//
//  1. takes the memory that is due there, pool by pool, while it sits in the
//     stage's queue;
//  2. takes a worker, room in the queues after the stage, and the stage's lock,
//     all at once or not at all;
//  3. runs, and gives back the worker and the lock.
//
// So waiting occupies no worker, a worker never blocks on a full queue, and a
// lock is never held while waiting. Every queue has a lane for each priority,
// which lets an urgent item through a graph that is otherwise full.
//
// An error, a panic or runtime.Goexit in a stage fails its job and no other.
// The job's running stages see their context cancelled, and its waiting items
// leave their queues. Once the last stage of an item has returned, its hooks run
// and its tokens go back. Only then does the caller get the [*StageError].
//
// A [stage.Gatherer] takes the items that are waiting for it together, on one worker
// and under one lock. Each keeps its own priority, cancellation, result and trace.
//
// [Graph.Close] waits for the jobs that were submitted. Pools need no closing.
//
// # Tracing
//
// Each job emits the spans that docs/tracing.md describes. The time for
// which a stage has yielded is a wait span of the job that overlaps the stage's
// span.
package graph
