package stage

import (
	"fmt"
	"reflect"
)

// An Item is one submitted value on its way through a graph, as one stage sees
// it. Package graph implements it, and methods may be added: to test a stage,
// run it in a graph of one node.
type Item interface {
	// Priority is the priority that the job was submitted with.
	Priority() Priority
	// Input is the submitted value. [InputOf] returns it typed.
	Input() any
	// Lease is the item's hold on r. It is never nil: where the item took
	// nothing, the lease is empty, and still runs its hooks.
	Lease(r Resource) Lease
	// Fanout is how many stages read the running stage's output, which is how
	// many references to give [Share]. It is 0 outside a stage.
	Fanout() int
}

// InputOf returns the value that was submitted to the graph.
func InputOf[T any](item Item) (T, error) {
	v, ok := item.Input().(T)
	if !ok {
		return v, fmt.Errorf("the graph's input is %T, not %v", item.Input(), reflect.TypeFor[T]())
	}
	return v, nil
}

// Priority is a job's class. Wherever items wait, a higher class goes first.
type Priority int

// The priorities. The zero value is Normal.
const (
	Low Priority = iota - 1
	Normal
	Urgent
)

// String returns "low", "normal" or "urgent".
func (p Priority) String() string {
	switch p {
	case Low:
		return "low"
	case Normal:
		return "normal"
	case Urgent:
		return "urgent"
	}
	return fmt.Sprintf("priority(%d)", int(p))
}
