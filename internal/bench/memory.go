package bench

import (
	"fmt"
	"os"
	"strings"

	"github.com/provegraph/provegraph/gpu"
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

func vramInUse(backend *gpu.Backend) int64 {
	if !backend.OnCard() {
		return 0
	}
	free, total, _ := backend.Devices()[0].Context().Memory()
	return total - free
}
