//go:build !amd64 || purego

package lanes

// HasIFMA reports whether new fields are wide.
var HasIFMA = false

var assemblies map[int]assembly
