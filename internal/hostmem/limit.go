package hostmem

import (
	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"
)

// Limit returns the memory that this process may use: the machine's, or its
// cgroup's if that is less.
func Limit() int64 {
	limit := memory.TotalMemory()
	if cgroup, err := memlimit.FromCgroup(); err == nil && cgroup > 0 {
		limit = min(limit, cgroup)
	}
	return int64(limit)
}
