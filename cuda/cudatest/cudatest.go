//go:build linux

// Package cudatest lets tests run CUDA code without a card.
//
// The stand-in is a library with the driver's interface. It runs the same
// kernel sources, compiled for the host, with threads as fibers. It is strict
// where a card is forgiving: queued work runs as late as streams and events
// allow, new memory is poisoned and ends at a page that faults, and threads
// and blocks run in changing order. It says nothing about speed.
//
// It needs a C++17 compiler (CXX, or c++). Without one, tests skip, unless CI
// is set. The first use compiles for about half a minute, into the user's cache.
package cudatest

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/require"
)

// Config shapes a stand-in. The zero value is one card of 64 MiB.
type Config struct {
	Cards  int   // up to 16; negative for a driver that finds none
	Memory int64 // of each card, in bytes
	// Eager runs the work of eager streams as early as the rules allow, which
	// exposes buffers that are reused too soon.
	Eager bool
	// Kernels are further CUDA sources. Their extern "C" kernels are found in
	// any module. They may use shared memory, barriers and atomicAdd, but no
	// warp-level functions.
	Kernels []string
	// Version is the driver's CUDA version, as in 12080 for 12.8. Zero means 13.0.
	Version int
	// Capability is the cards' compute capability, as in 75 for 7.5. Zero means 9.0.
	Capability int
}

// StandIn is one instance of the stand-in, with state of its own.
type StandIn struct {
	// Path is the library, for cuda.Load. It is named libcuda.so.1, so a child
	// process finds it, as one card of 1 GiB, with its directory in LD_LIBRARY_PATH.
	Path string

	fail    func(call string, nth int64, result int32, lasts bool)
	flip    func(nth int64, bit uint64)
	limit   func(bytes int64)
	disarm  func() bool
	restore func()
	calls   func(call string) int64
	live    func() int64
}

// New builds and loads a stand-in.
func New(t testing.TB, config Config) *StandIn {
	t.Helper()
	if _, err := exec.LookPath(compiler()); err != nil && os.Getenv("CI") == "" {
		t.Skipf("the stand-in needs a C++ compiler: %v", err)
	}
	built, err := build(config.Kernels)
	require.NoError(t, err)
	image, err := os.ReadFile(built)
	require.NoError(t, err)
	s := &StandIn{Path: filepath.Join(t.TempDir(), "libcuda.so.1")}
	require.NoError(t, os.WriteFile(s.Path, image, 0o700))

	library, err := purego.Dlopen(s.Path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	require.NoError(t, err)
	var configure func(cards int32, memory int64, eager bool, version, capability int32)
	purego.RegisterLibFunc(&configure, library, "standin_configure")
	purego.RegisterLibFunc(&s.fail, library, "standin_fail")
	purego.RegisterLibFunc(&s.flip, library, "standin_flip")
	purego.RegisterLibFunc(&s.limit, library, "standin_limit_locking")
	purego.RegisterLibFunc(&s.disarm, library, "standin_disarm")
	purego.RegisterLibFunc(&s.restore, library, "standin_restore")
	purego.RegisterLibFunc(&s.calls, library, "standin_calls")
	purego.RegisterLibFunc(&s.live, library, "standin_live")
	configure(int32(max(cmp.Or(config.Cards, 1), 0)), cmp.Or(config.Memory, 64<<20), config.Eager,
		int32(cmp.Or(config.Version, 13000)), int32(cmp.Or(config.Capability, 90)))
	return s
}

// Driver returns the path of a driver for a test that can run anywhere: the
// system's, as "", if PROVEGRAPH_TEST_CARD is set, and otherwise a stand-in's.
func Driver(t testing.TB, config Config) string {
	t.Helper()
	if OnCard() {
		return ""
	}
	return New(t, config).Path
}

// OnCard reports whether [Driver] gives the system's driver.
func OnCard() bool { return os.Getenv("PROVEGRAPH_TEST_CARD") != "" }

// Fail makes the nth call from now of a driver function return a CUresult,
// once. An empty name counts the calls of every function.
func (s *StandIn) Fail(call string, nth, result int) { s.fail(call, int64(nth), int32(result), false) }

// Lose is [StandIn.Fail] for a fault that lasts: every later call in that card's
// context returns the same.
func (s *StandIn) Lose(call string, nth, result int) { s.fail(call, int64(nth), int32(result), true) }

// Restore brings lost cards back and empties their memory, as the end of a process
// would. Nothing may be using the stand-in.
func (s *StandIn) Restore() { s.restore() }

// Flip makes the nth copy from now, in either direction, deliver one wrong bit.
// The bit's number wraps round at the end of the copy.
func (s *StandIn) Flip(nth int, bit uint64) { s.flip(int64(nth), bit) }

// LimitLocking makes the driver refuse to page-lock more than so many bytes in
// all, as WSL2's does. Zero lifts the limit.
func (s *StandIn) LimitLocking(bytes int64) { s.limit(bytes) }

// Disarm withdraws the faults that are yet to come, and reports whether there
// were any.
func (s *StandIn) Disarm() bool { return s.disarm() }

// Calls returns how often a driver function, such as "cuMemAlloc_v2", was called.
func (s *StandIn) Calls(call string) int { return int(s.calls(call)) }

// Live returns how many contexts, allocations, registrations, modules,
// streams and events have been made and not destroyed.
func (s *StandIn) Live() int { return int(s.live()) }
