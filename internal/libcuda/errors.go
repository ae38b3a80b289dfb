package libcuda

import (
	"errors"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/cuda"
)

// Failures that callers tell apart with [errors.Is].
var (
	ErrNoCard      = errors.New("the NVIDIA driver finds no card")
	ErrOutOfMemory = errors.New("out of memory")
)

const (
	codeOutOfMemory = 2
	codeNoDevice    = 100
	codeNotReady    = 600
)

// lostCodes are the results that the driver's manual calls fatal to a context.
var lostCodes = []int{
	46,            // the device is unavailable
	214, 220, 226, // uncorrectable and contained errors of memory or NVLink
	700, 714, 715, 716, 717, 718, // a kernel's illegal address, stack or instruction
	702, 710, 719, // a kernel timed out, failed an assertion or failed otherwise
	721, // a kernel leaked tensor memory
	709, // the context is destroyed
	810, // the MPS server has terminated this client
	911, // an external device that shares the card's memory has failed
	999, // unknown, as when a card leaves the bus
}

// Error is a failed call of the driver.
type Error struct {
	Call string // such as "cuMemAlloc_v2"
	Code int    // the CUresult
	Name string // such as "CUDA_ERROR_OUT_OF_MEMORY"
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s (%d)", e.Call, e.Name, e.Code) }

// Is matches [ErrNoCard], [ErrOutOfMemory] and [cuda.ErrLost].
func (e *Error) Is(target error) bool {
	return target == ErrNoCard && e.Code == codeNoDevice || target == ErrOutOfMemory && e.Code == codeOutOfMemory ||
		target == cuda.ErrLost && slices.Contains(lostCodes, e.Code)
}
