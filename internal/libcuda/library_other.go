//go:build !linux || !(amd64 || arm64)

package libcuda

import "fmt"

func openLibrary(string) (find func(name string) (uintptr, error), err error) {
	return nil, fmt.Errorf("%w: the CUDA back end runs on 64-bit Linux only", ErrNoDriver)
}

// invoke is never reached, since no driver loads.
func invoke(uintptr, ...uintptr) uintptr { return codeNoDevice }
