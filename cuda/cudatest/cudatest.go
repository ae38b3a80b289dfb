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
	Memory int64 // of the card, in bytes
	// Kernels are further CUDA sources. Their extern "C" kernels are found in
	// any module. They may use shared memory, barriers and atomicAdd, but no
	// warp-level functions.
	Kernels []string
}

// StandIn builds a stand-in with state of its own, and returns the path of its library.
func StandIn(t testing.TB, config Config) string {
	t.Helper()
	if _, err := exec.LookPath(compiler()); err != nil && os.Getenv("CI") == "" {
		t.Skipf("the stand-in needs a C++ compiler: %v", err)
	}
	built, err := build(config.Kernels)
	require.NoError(t, err)
	image, err := os.ReadFile(built)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "libcuda.so.1")
	require.NoError(t, os.WriteFile(path, image, 0o700))

	library, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	require.NoError(t, err)
	var configure func(cards int32, memory int64, eager bool, version, capability int32)
	purego.RegisterLibFunc(&configure, library, "standin_configure")
	const cards, version, capability = 1, 13000, 90
	configure(cards, cmp.Or(config.Memory, 64<<20), false, version, capability)
	return path
}

// Driver returns the path of a driver for a test that can run anywhere: the
// system's, as "", if PROVEGRAPH_TEST_CARD is set, and otherwise a stand-in's.
func Driver(t testing.TB, config Config) string {
	t.Helper()
	if OnCard() {
		return ""
	}
	return StandIn(t, config)
}

// OnCard reports whether [Driver] gives the system's driver.
func OnCard() bool { return os.Getenv("PROVEGRAPH_TEST_CARD") != "" }
