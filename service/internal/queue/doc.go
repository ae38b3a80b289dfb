// Package queue keeps the service's jobs in NATS JetStream.
//
// A job's id picks its shard, which is a work queue of unfinished jobs and a store of results. A job with one
// partition is one message, which workers pull, and which carries a small input. So it takes one write to accept, one to end,
// and an acknowledgement. The message of a job with several is held where no worker pulls, and each partition has a task in another stream.
//
// # Invariants
//
//  1. A job is accepted only once its message and its inputs are durable. The write of the message succeeds only if no other has its id.
//  2. A job has ended once it has a result. That write too succeeds only once, and a result overrides any message with its id.
//  3. Only [Queue.clear] deletes or acknowledges a job's message, and only after its caller has seen the result. So an accepted job
//     is always in one of the two places, and whoever reads the message and then the result finds it.
//  4. A request may store a message after another job with its id has ended. So [Queue.Add] reads the result after its write,
//     unless the id is new, and by 3 it finds that job. Such a message may be proved, but by 2 its proof is not stored.
//  5. The message goes last, so it marks a removal that was cut short. [Queue.Sweep] finishes that, and restores lost tasks.
//  6. Notices only save time. Whoever waits for one also polls.
//
// On a single machine the work queue is in memory, and [Queue.Recover] fills it from the disk.
package queue
