// Package libcuda binds NVIDIA's driver at run time, without cgo.
//
// [Load] opens the driver, and [Driver.Open] gives the [Context] of one card,
// which makes everything else. Any goroutine may use a Context. A [Stream]
// serves one goroutine at a time: work is queued on it without waiting, and
// [Stream.Sync] waits and reports the first error.
//
// Host memory that a card uses asynchronously must stay where it is: map it
// outside Go's heap and pass it to [Context.Register].
package libcuda

import (
	"errors"
	"fmt"
	"unsafe"
)

// ErrNoDriver means that NVIDIA's driver library is not installed.
var ErrNoDriver = errors.New("no NVIDIA driver found")

// minVersion is the oldest CUDA version whose driver loads the images.
const minVersion = 12000

// entry is one function of the driver library.
type entry struct {
	name string
	addr uintptr
}

// Driver is a loaded driver library. It stays loaded until the process ends.
type Driver struct {
	version, cards int

	errorName, deviceGet, deviceName, deviceAttribute, deviceBusID entry
	retain, release, setCurrent                                    entry
	memInfo, alloc, free, register, unregister, pointerAttributes  entry
	moduleLoad, moduleUnload, moduleFunction, occupancy, launch    entry
	streamCreate, streamDestroy, streamSync, streamWait            entry
	copyIn, copyOut, memset                                        entry
	eventCreate, eventDestroy, eventRecord                         entry
	eventQuery, eventSync, eventElapsed                            entry
}

// Load opens and starts the driver library at path, or the system's if path
// is empty. The error is [ErrNoDriver] if there is no such library, and
// [ErrNoCard] if it finds no card.
func Load(path string) (*Driver, error) {
	find, err := openLibrary(path)
	if err != nil {
		return nil, err
	}
	d := new(Driver)
	var start, version, count entry
	for name, e := range map[string]*entry{
		"cuInit": &start, "cuDriverGetVersion": &version, "cuDeviceGetCount": &count,
		"cuGetErrorName": &d.errorName, "cuDeviceGet": &d.deviceGet, "cuDeviceGetName": &d.deviceName,
		"cuDeviceGetAttribute": &d.deviceAttribute, "cuDeviceGetPCIBusId": &d.deviceBusID,
		"cuDevicePrimaryCtxRetain": &d.retain, "cuDevicePrimaryCtxRelease_v2": &d.release,
		"cuCtxSetCurrent": &d.setCurrent, "cuMemGetInfo_v2": &d.memInfo,
		"cuMemAlloc_v2": &d.alloc, "cuMemFree_v2": &d.free,
		"cuMemHostRegister_v2": &d.register, "cuMemHostUnregister": &d.unregister,
		"cuPointerGetAttributes": &d.pointerAttributes, "cuModuleLoadData": &d.moduleLoad,
		"cuModuleUnload": &d.moduleUnload, "cuModuleGetFunction": &d.moduleFunction,
		"cuOccupancyMaxActiveBlocksPerMultiprocessor": &d.occupancy, "cuLaunchKernel": &d.launch,
		"cuStreamCreateWithPriority": &d.streamCreate, "cuStreamDestroy_v2": &d.streamDestroy,
		"cuStreamSynchronize": &d.streamSync, "cuStreamWaitEvent": &d.streamWait,
		"cuMemcpyHtoDAsync_v2": &d.copyIn, "cuMemcpyDtoHAsync_v2": &d.copyOut, "cuMemsetD32Async": &d.memset,
		"cuEventCreate": &d.eventCreate, "cuEventDestroy_v2": &d.eventDestroy, "cuEventRecord": &d.eventRecord,
		"cuEventQuery": &d.eventQuery, "cuEventSynchronize": &d.eventSync, "cuEventElapsedTime": &d.eventElapsed,
	} {
		e.name = name
		if e.addr, err = find(name); err != nil {
			return nil, fmt.Errorf("the NVIDIA driver has no %s; install version 525 or later: %w", name, err)
		}
	}

	var v, n int32
	if err := d.call(start, 0); err != nil {
		return nil, err
	}
	if err := errors.Join(d.call(version, uintptr(unsafe.Pointer(&v))), d.call(count, uintptr(unsafe.Pointer(&n)))); err != nil {
		return nil, err
	}
	d.version, d.cards = int(v), int(n)
	if n == 0 {
		return nil, ErrNoCard
	}
	if v < minVersion {
		return nil, fmt.Errorf("the NVIDIA driver supports CUDA %s, and the kernels need 12.0; install version 525 or later", d.Version())
	}
	return d, nil
}

// Cards returns how many cards the driver offers.
func (d *Driver) Cards() int { return d.cards }

// Memory returns a card's free and total memory in bytes. It opens the card to ask.
func (d *Driver) Memory(ordinal int) (free, total int64, err error) {
	card, err := d.Open(ordinal)
	if err != nil {
		return 0, 0, err
	}
	free, total, err = card.Memory()
	return free, total, errors.Join(err, card.Close())
}

// Version returns the newest CUDA version that the driver supports, as "13.0".
func (d *Driver) Version() string { return fmt.Sprintf("%d.%d", d.version/1000, d.version%1000/10) }

// call runs a function that needs no context.
//
//go:uintptrescapes
func (d *Driver) call(e entry, args ...uintptr) error {
	code := int32(invoke(e.addr, args...))
	if code == 0 {
		return nil
	}
	return &Error{Call: e.name, Code: int(code), Name: d.nameOf(code)}
}

func (d *Driver) nameOf(code int32) string {
	var name *byte
	if int32(invoke(d.errorName.addr, uintptr(code), uintptr(unsafe.Pointer(&name)))) != 0 || name == nil {
		return "unknown error"
	}
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(name), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(name, n))
}
