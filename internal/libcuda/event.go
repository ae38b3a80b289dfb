package libcuda

import (
	"errors"
	"runtime"
	"time"
	"unsafe"
)

// Event marks a place in a stream, for other streams and the host to wait for.
type Event struct {
	context *Context
	handle  uintptr
}

// NewEvent makes an event. A timed one also notes when the card reaches it.
func (c *Context) NewEvent(timed bool) (*Event, error) {
	const blockingSync, disableTiming = 1, 2
	flags := uintptr(blockingSync | disableTiming)
	if timed {
		flags = blockingSync
	}
	e := &Event{context: c}
	if err := c.call(c.driver.eventCreate, uintptr(unsafe.Pointer(&e.handle)), flags); err != nil {
		return nil, err
	}
	return e, nil
}

// Close destroys the event.
func (e *Event) Close() error { return e.context.call(e.context.driver.eventDestroy, e.handle) }

// spinTime is how long Sync polls before it sleeps. Waking from sleep costs
// more than a short kernel, and polling through a long one wastes a core.
const spinTime = 2 * time.Millisecond

// yieldAfter is how long Sync polls before it lets other goroutines have its core in between.
const yieldAfter = 100 * time.Microsecond

// Sync blocks until the card has reached the place last recorded.
func (e *Event) Sync() error {
	for start := time.Now(); time.Since(start) < spinTime; {
		err := e.context.call(e.context.driver.eventQuery, e.handle)
		if failure, ok := errors.AsType[*Error](err); !ok || failure.Code != codeNotReady {
			return err
		}
		if time.Since(start) > yieldAfter {
			runtime.Gosched()
		}
	}
	return e.context.call(e.context.driver.eventSync, e.handle)
}

// Since returns the card's time from start to e. Both must be timed and reached.
func (e *Event) Since(start *Event) (time.Duration, error) {
	var ms float32
	err := e.context.call(e.context.driver.eventElapsed, uintptr(unsafe.Pointer(&ms)), start.handle, e.handle)
	return time.Duration(float64(ms) * float64(time.Millisecond)), err
}
