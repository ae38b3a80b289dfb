package front

import (
	"maps"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A limiter has a bucket of one second's requests for each client's address.
type limiter struct {
	rate float64

	mu      sync.Mutex
	buckets map[netip.Addr]*rate.Limiter
	pruned  time.Time
}

func newLimiter(perSecond float64) *limiter {
	return &limiter{rate: perSecond, buckets: map[netip.Addr]*rate.Limiter{}}
}

func (l *limiter) allow(remote string) bool {
	from, _ := netip.ParseAddrPort(remote) // all clients of a Unix socket are one
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.pruned) > 10*time.Second {
		maps.DeleteFunc(l.buckets, func(_ netip.Addr, b *rate.Limiter) bool { return b.Tokens() >= float64(b.Burst()) })
		l.pruned = time.Now()
	}
	bucket := l.buckets[from.Addr()]
	if bucket == nil {
		bucket = rate.NewLimiter(rate.Limit(l.rate), int(min(max(l.rate, 1), 1e9)))
		l.buckets[from.Addr()] = bucket
	}
	return bucket.Allow()
}
