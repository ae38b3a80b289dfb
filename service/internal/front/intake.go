package front

import (
	"context"
	"fmt"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/service/internal/queue"
)

const (
	maxUploads = 256 // at once
	// An upload that is slower than leastRate for longer than grace gives way to others.
	leastRate = 256 << 10
	grace     = time.Second
)

// intake bounds the uploads under way, and the bytes of theirs that are in memory.
type intake struct {
	maxBytes int64

	mu      sync.Mutex
	uploads map[*upload]struct{}
	held    int64
}

// An upload is a request that has inputs. The methods of a nil one do nothing.
type upload struct {
	intake *intake
	cutOff func() // makes its read fail

	// Guarded by the intake's lock.
	held      int64
	paidUntil time.Time // when it falls below the least rate
	reading   bool
	tooSlow   bool
}

func exhausted(format string, args ...any) error {
	return connect.NewError(connect.CodeResourceExhausted, fmt.Errorf("%w: %s", queue.ErrFull, fmt.Sprintf(format, args...)))
}

func (in *intake) admit(cutOff func()) (*upload, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.uploads) >= maxUploads && !in.dropSlowest(0) {
		return nil, exhausted("%d uploads are under way", maxUploads)
	}
	u := &upload{intake: in, cutOff: cutOff, paidUntil: time.Now().Add(grace)}
	in.uploads[u] = struct{}{}
	return u, nil
}

// dropSlowest cuts off the upload that is furthest behind, among those that hold so many bytes.
func (in *intake) dropSlowest(least int64) bool {
	var slowest *upload
	for u := range in.uploads {
		if u.reading && u.held >= least && (slowest == nil || u.paidUntil.Before(slowest.paidUntil)) {
			slowest = u
		}
	}
	if slowest == nil || time.Now().Before(slowest.paidUntil) {
		return false
	}
	slowest.tooSlow = true
	slowest.cutOff()
	in.remove(slowest)
	return true
}

func (in *intake) remove(u *upload) {
	in.held, u.held = in.held-u.held, 0
	delete(in.uploads, u)
}

// read calls one that waits for the client, and counts its bytes.
func (u *upload) read(read func() (int, error)) (int, error) {
	if u == nil {
		return read()
	}
	in := u.intake
	in.mu.Lock()
	u.reading = true
	in.mu.Unlock()
	n, err := read()

	in.mu.Lock()
	defer in.mu.Unlock()
	u.reading = false
	if u.tooSlow {
		return 0, exhausted("this upload was the slowest when others needed its place")
	}
	if _, counted := in.uploads[u]; !counted {
		return n, err
	}
	u.paidUntil = u.paidUntil.Add(min(time.Duration(n)*time.Second/leastRate, grace-time.Until(u.paidUntil)))
	u.held, in.held = u.held+int64(n), in.held+int64(n)
	small := in.maxBytes / (8 * maxUploads) // so many of these take little, and at cuzk's port a WinningPoSt is one
	for in.held > in.maxBytes && u.held > small {
		if !in.dropSlowest(small) {
			in.remove(u)
			return 0, exhausted("the uploads under way hold %s", units.Bytes(in.maxBytes))
		}
	}
	return n, err
}

// stored notes that what was read so far has left memory.
func (u *upload) stored() {
	if u != nil {
		u.intake.mu.Lock()
		defer u.intake.mu.Unlock()
		u.intake.held, u.held = u.intake.held-u.held, 0
	}
}

// arrived gives up the upload's place, since it waits only for the queue. Its bytes still count.
func (u *upload) arrived() {
	if u != nil {
		u.intake.mu.Lock()
		defer u.intake.mu.Unlock()
		delete(u.intake.uploads, u)
	}
}

// end gives up the upload's place and its bytes. It may be called again.
func (u *upload) end() {
	if u != nil {
		u.intake.mu.Lock()
		defer u.intake.mu.Unlock()
		u.intake.remove(u)
	}
}

type uploadKey struct{}

func uploadOf(ctx context.Context) *upload {
	u, _ := ctx.Value(uploadKey{}).(*upload)
	return u
}
