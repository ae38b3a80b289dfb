package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/units"
)

const (
	// smallLock is far above the usual `ulimit -l`. A system that refuses it is set up wrongly.
	smallLock = 256 << 20
	// largeLock is what a few large proofs have in flight, and more than WSL2 allows.
	largeLock = 2 << 30
)

// lockTrial is the outcome of page-locking some memory.
type lockTrial struct {
	size int64
	err  error
}

func tryLocking(card *libcuda.Context, size int64) lockTrial {
	memory, err := hostmem.Map(size)
	if err == nil {
		if err = card.Register(memory); err == nil {
			err = card.Unregister(memory)
		}
		err = errors.Join(err, hostmem.Unmap(memory))
	}
	return lockTrial{size, err}
}

// checkLocking tries, because systems differ in whether the lock limit binds the
// driver. The limit is the process's, so only one card tries the large amount.
func (d *doctor) checkLocking(card *libcuda.Context, device string) {
	if small := tryLocking(card, smallLock); small.err != nil {
		d.fail(device, fmt.Errorf("cannot page-lock %s: %w", units.Bytes(smallLock), small.err), remedyLockLimit)
		return
	}
	d.line("ok", device, "page-locked "+units.Bytes(smallLock))

	r := d.config.Resources
	size := min(largeLock, hostmem.Limit()/4, int64(cmp.Or(r.PinnedMemory, r.HostMemory, largeLock)))
	if d.large == nil && size > smallLock {
		d.large = new(tryLocking(card, size))
	}
}

func (d *doctor) reportLargeLock() {
	switch {
	case d.large == nil:
	case d.large.err == nil:
		d.line("ok", "pinning", fmt.Sprintf("page-locked %s, as large proofs do", units.Bytes(d.large.size)))
	default:
		d.line("note", "pinning", fmt.Sprintf("cannot page-lock %s, so large proofs will upload more slowly: %v", units.Bytes(d.large.size), d.large.err))
		d.advise("WSL2 allows only about 1 GiB, so run on Linux itself for full speed; elsewhere, " + remedyLockLimit)
	}
}
