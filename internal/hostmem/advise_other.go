//go:build !linux

package hostmem

func conceal([]byte) {}

func askForHugePages([]byte) {}

// ForbidDumps does nothing on this system.
func ForbidDumps(int) {}
