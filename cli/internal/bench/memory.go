package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/stage"
)

// resident returns the process's host memory, and peakResident the most that it
// has had. Both are 0 where the system does not say.
func resident() int64     { return statusBytes("VmRSS:") }
func peakResident() int64 { return statusBytes("VmHWM:") }

func statusBytes(field string) int64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, line, _ := strings.Cut(string(status), field)
	var kibibytes int64
	_, _ = fmt.Sscan(line, &kibibytes)
	return kibibytes << 10
}

func vramInUse(backend *device.Backend) int64 {
	if !backend.OnCard() {
		return 0
	}
	free, total, _ := backend.Devices()[0].Context().Memory()
	return total - free
}

// setAside takes the benchmark's own memory out of the host's budget, since it is
// part of the process, until giveBack is called.
func setAside(backend *device.Backend, what string, bytes int64) (giveBack func() error, err error) {
	pools := backend.Pools()
	host := pools[slices.IndexFunc(pools, func(p *graph.Pool) bool { return p.Stats().Resource == stage.HostMemory })]
	if err := host.Grow(-bytes); err != nil {
		return nil, fmt.Errorf("%s of %s: %w", what, units.Bytes(bytes), err)
	}
	return func() error { return host.Grow(bytes) }, nil
}
