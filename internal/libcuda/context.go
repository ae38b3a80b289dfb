package libcuda

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/provegraph/provegraph/cuda"
)

// Context is the primary context of one card.
type Context struct {
	driver *Driver
	device int32
	handle uintptr
	info   Info
	lost   atomic.Pointer[error]

	kernelNames sync.Map // for errors
}

// Info describes a card.
type Info struct {
	Ordinal         int
	Name            string
	BusID           string // PCI address
	Major, Minor    int    // compute capability
	Multiprocessors int
	Integrated      bool // its memory is the host's
}

const (
	attributeMultiprocessors = 16
	attributeIntegrated      = 18
	attributeMajor           = 75
	attributeMinor           = 76
)

// Open starts a card, which takes a few tenths of a second.
func (d *Driver) Open(ordinal int) (*Context, error) {
	if ordinal < 0 || ordinal >= d.cards {
		return nil, fmt.Errorf("there is no card %d: the driver finds %d, numbered from 0", ordinal, d.cards)
	}
	c := &Context{driver: d}
	if err := d.call(d.deviceGet, uintptr(unsafe.Pointer(&c.device)), uintptr(ordinal)); err != nil {
		return nil, err
	}
	var errs []error
	text := func(e entry) string {
		buf := make([]byte, 256)
		errs = append(errs, d.call(e, uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)-1), uintptr(c.device)))
		return string(buf[:bytes.IndexByte(buf, 0)])
	}
	number := func(attribute uintptr) int {
		var v int32
		errs = append(errs, d.call(d.deviceAttribute, uintptr(unsafe.Pointer(&v)), attribute, uintptr(c.device)))
		return int(v)
	}
	c.info = Info{
		Ordinal: ordinal, Name: text(d.deviceName), BusID: text(d.deviceBusID),
		Major: number(attributeMajor), Minor: number(attributeMinor), Multiprocessors: number(attributeMultiprocessors),
		Integrated: number(attributeIntegrated) != 0,
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if err := d.call(d.retain, uintptr(unsafe.Pointer(&c.handle)), uintptr(c.device)); err != nil {
		return nil, err
	}
	return c, nil
}

// Info describes the card.
func (c *Context) Info() Info { return c.info }

// Close drops this reference to the context. Free what it made first: other
// users in the process may keep the context alive.
func (c *Context) Close() error { return c.driver.call(c.driver.release, uintptr(c.device)) }

// call runs a function with the context bound to the calling thread.
//
//go:uintptrescapes
func (c *Context) call(e entry, args ...uintptr) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := c.driver.call(c.driver.setCurrent, c.handle)
	if err == nil {
		err = c.driver.call(e, args...)
	}
	if err != nil && errors.Is(err, cuda.ErrLost) {
		c.lost.CompareAndSwap(nil, new(err))
	}
	return err
}

// Err returns the first failure that wrapped [cuda.ErrLost], or nil. It does not call
// the driver.
func (c *Context) Err() error {
	if err := c.lost.Load(); err != nil {
		return *err
	}
	return nil
}
