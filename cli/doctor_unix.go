//go:build linux || darwin

package cli

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/provegraph/provegraph/internal/units"
)

// lockLimit says how much memory the process may lock.
func lockLimit() string {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit); err != nil {
		return "unknown: " + err.Error()
	}
	if limit.Cur >= math.MaxInt64 {
		return "none"
	}
	return units.Bytes(int64(limit.Cur)) + " (ulimit -l)"
}
