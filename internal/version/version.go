// Package version tells which release of provegraph is running.
package version

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker in the binaries of `make dist`.
var release string

// Number returns the version of this module, even in a plug-in's binary.
func Number() string {
	number := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/provegraph/provegraph" {
				number = cmp.Or(module.Version, number)
			}
		}
	}
	return cmp.Or(release, number)
}
