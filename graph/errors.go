package graph

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
)

var (
	// ErrClosed is returned for a job submitted after [Graph.Close].
	ErrClosed = errors.New("the graph is closed")
	// ErrNeverFits is wrapped by the error for a need that its pool could not
	// meet even when idle.
	ErrNeverFits = errors.New("can never fit")

	errGoexit = errors.New("called runtime.Goexit")
)

// A ValidationError says where a topology is wrong.
type ValidationError struct {
	// Node or Group names what is at fault. Both are empty if the graph as a
	// whole is.
	Node, Group string
	// Field is the part at fault as a configuration would spell it: "use",
	// "after", "after[1]", "workers", "queue", "options", "nodes" or "nodes[1]".
	// It is empty if no one part is.
	Field string
	Err   error
}

func (e *ValidationError) Error() string {
	where := "graph"
	if e.Group != "" {
		where = fmt.Sprintf("group %q", e.Group)
	} else if e.Node != "" {
		where = fmt.Sprintf("stage %q", e.Node)
	}
	if e.Field != "" {
		where += ": " + e.Field
	}
	return fmt.Sprintf("%s: %v", where, e.Err)
}

func (e *ValidationError) Unwrap() error { return e.Err }

func nodeError(node, field, format string, args ...any) error {
	return &ValidationError{Node: node, Field: field, Err: fmt.Errorf(format, args...)}
}

func groupError(group, field, format string, args ...any) error {
	return &ValidationError{Group: group, Field: field, Err: fmt.Errorf(format, args...)}
}

func indexed(field string, i int) string { return fmt.Sprintf("%s[%d]", field, i) }

// A StageError is the failure of one item at one stage.
type StageError struct {
	Stage string // the node's name
	Item  int    // the item's index in its job
	Err   error
}

func (e *StageError) Error() string {
	return fmt.Sprintf("stage %s, item %d: %v", e.Stage, e.Item, e.Err)
}

func (e *StageError) Unwrap() error { return e.Err }

// A PanicError is a recovered panic. Since the value may hold secrets, the
// message gives only its type, unless the Go runtime raised it.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string {
	if err, ok := e.Value.(runtime.Error); ok {
		return "panic: " + err.Error()
	}
	return fmt.Sprintf("panic with a value of type %T", e.Value)
}

// catch, when deferred, turns a panic into *err.
func catch(err *error) {
	if v := recover(); v != nil {
		*err = &PanicError{Value: v, Stack: debug.Stack()}
	}
}

// isolate calls f on a goroutine of its own, so that neither a panic nor
// runtime.Goexit can stop the caller halfway through its bookkeeping.
func isolate(f func()) error {
	err := errGoexit
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer catch(&err)
		f()
		err = nil
	}()
	<-done
	return err
}
