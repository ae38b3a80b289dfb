//go:build amd64 || arm64

package libcuda

import (
	"cmp"
	"fmt"

	"github.com/ebitengine/purego"
)

func openLibrary(path string) (find func(name string) (uintptr, error), err error) {
	handle, err := purego.Dlopen(cmp.Or(path, "libcuda.so.1"), purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoDriver, err)
	}
	return func(name string) (uintptr, error) { return purego.Dlsym(handle, name) }, nil
}

//go:uintptrescapes
func invoke(function uintptr, args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, args...)
	return result
}
