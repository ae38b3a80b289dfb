package device

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/internal/units"
)

const lockAdvice = "WSL2 allows only about 1 GiB of locked memory; elsewhere, raise `ulimit -l`"

// retryLocking is how long a refusal to lock memory is believed. Each attempt
// stalls the card, so it is not repeated for every job.
const retryLocking = time.Minute

// pageLocking lets work go on when the system refuses to page-lock memory.
type pageLocking struct {
	logger *slog.Logger
	warn   sync.Once

	mu      sync.Mutex
	refused int64 // the size of the last refusal
	retry   time.Time
}

// try calls lock, unless that size was refused a moment ago. It returns only the
// errors after which the card is of no use.
func (p *pageLocking) try(size int64, lock func() error) error {
	p.mu.Lock()
	hopeless := size >= p.refused && time.Now().Before(p.retry)
	p.mu.Unlock()
	if hopeless {
		return nil
	}
	err := lock()
	if err == nil || errors.Is(err, cuda.ErrLost) {
		return err
	}
	p.mu.Lock()
	p.refused, p.retry = size, time.Now().Add(retryLocking)
	p.mu.Unlock()
	p.warn.Do(func() {
		p.logger.Warn(fmt.Sprintf("%s of host memory could not be page-locked, so uploads will be slower (%s)", units.Bytes(size), lockAdvice), "error", err)
	})
	return nil
}
