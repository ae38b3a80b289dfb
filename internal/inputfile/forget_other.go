//go:build !linux

package inputfile

// Forget does nothing on this system.
func (*Mapping) Forget([]byte) {}
