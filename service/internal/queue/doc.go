// Package queue keeps the service's jobs in NATS JetStream.
//
// A job exists once its [Record] is in the stream of unfinished jobs, and has
// ended once one is among the results. Both writes succeed only if the
// subject is empty, which is what makes a job start and end exactly once.
//
// Everything else follows from those two, and [Queue.Sweep] restores it after a
// crash: a task for each partition, which workers pull, and the removal of an
// ended job's inputs, tasks and progress. The unfinished record goes last, so it
// also marks a removal that was cut short.
package queue
