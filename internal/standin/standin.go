//go:build linux

// Package standin gives our own tests control of the stand-in of package cudatest: other cards
// and drivers, faults, and counts of the calls.
package standin

import (
	"cmp"
	"testing"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
)

// Config shapes a stand-in. The zero value is one card of 64 MiB.
type Config struct {
	Cards  int   // up to 16; negative for a driver that finds none
	Memory int64 // of each card, in bytes
	// Eager runs the work of eager streams as early as the rules allow, which
	// exposes buffers that are reused too soon.
	Eager bool
	// Version is the driver's CUDA version, as in 12080 for 12.8. Zero means 13.0.
	Version int
	// Capability is the cards' compute capability, as in 75 for 7.5. Zero means 9.0.
	// With 121 they share the host's memory, as a GB10 does.
	Capability int
}

// StandIn is one instance of the stand-in, with state of its own.
type StandIn struct {
	// Path is the library. It is named libcuda.so.1, so a child process finds it, as one
	// card of 1 GiB, with its directory in LD_LIBRARY_PATH.
	Path string

	// Restore brings lost cards back and empties their memory, as the end of a process
	// would. Nothing may be using the stand-in.
	Restore func()
	// Flip makes the nth copy from now, in either direction, deliver one wrong bit.
	// The bit's number wraps round at the end of the copy.
	Flip func(nth int, bit uint64)
	// LimitLocking makes the driver refuse to page-lock more than so many bytes in
	// all, as WSL2's does. Zero lifts the limit.
	LimitLocking func(bytes int64)
	// Disarm withdraws the faults that are yet to come, and reports whether there were any.
	Disarm func() bool
	// Calls returns how often a driver function, such as "cuMemAlloc_v2", was called.
	Calls func(call string) int
	// Live returns how many contexts, allocations, registrations, modules,
	// streams and events have been made and not destroyed.
	Live func() int

	fail func(call string, nth int, result int32, lasts bool)
}

// New builds and loads a stand-in.
func New(t testing.TB, config Config) *StandIn {
	t.Helper()
	s := &StandIn{Path: cudatest.StandIn(t, cudatest.Config{})}
	library, err := purego.Dlopen(s.Path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	require.NoError(t, err)
	var configure func(cards int32, memory int64, eager bool, version, capability int32)
	purego.RegisterLibFunc(&configure, library, "standin_configure")
	purego.RegisterLibFunc(&s.fail, library, "standin_fail")
	purego.RegisterLibFunc(&s.Flip, library, "standin_flip")
	purego.RegisterLibFunc(&s.LimitLocking, library, "standin_limit_locking")
	purego.RegisterLibFunc(&s.Disarm, library, "standin_disarm")
	purego.RegisterLibFunc(&s.Restore, library, "standin_restore")
	purego.RegisterLibFunc(&s.Calls, library, "standin_calls")
	purego.RegisterLibFunc(&s.Live, library, "standin_live")
	configure(int32(max(cmp.Or(config.Cards, 1), 0)), cmp.Or(config.Memory, 64<<20), config.Eager,
		int32(cmp.Or(config.Version, 13000)), int32(cmp.Or(config.Capability, 90)))
	return s
}

// Driver is [cudatest.Driver] for this package's Config.
func Driver(t testing.TB, config Config) string {
	t.Helper()
	if cudatest.OnCard() {
		return ""
	}
	return New(t, config).Path
}

// Fail makes the nth call from now of a driver function return a CUresult,
// once. An empty name counts the calls of every function.
func (s *StandIn) Fail(call string, nth, result int) { s.fail(call, nth, int32(result), false) }

// Lose is [StandIn.Fail] for a fault that lasts: every later call in that card's
// context returns the same.
func (s *StandIn) Lose(call string, nth, result int) { s.fail(call, nth, int32(result), true) }
