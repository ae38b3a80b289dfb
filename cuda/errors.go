package cuda

import (
	"errors"
	"fmt"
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

// Error is a failed call of the driver.
type Error struct {
	Call string // such as "cuMemAlloc_v2"
	Code int    // the CUresult
	Name string // such as "CUDA_ERROR_OUT_OF_MEMORY"
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s (%d)", e.Call, e.Name, e.Code) }

// Is matches [ErrNoCard] and [ErrOutOfMemory].
func (e *Error) Is(target error) bool {
	return target == ErrNoCard && e.Code == codeNoDevice || target == ErrOutOfMemory && e.Code == codeOutOfMemory
}
