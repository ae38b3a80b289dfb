package front

import (
	"maps"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A limiter has a bucket of one second's requests for each client's address, and for each guest there.
type limiter struct {
	rate float64

	mu      sync.Mutex
	buckets map[caller]*rate.Limiter
	prune   rate.Sometimes
}

type caller struct {
	address netip.Addr
	guest   string
}

func newLimiter(perSecond float64) *limiter {
	return &limiter{rate: perSecond, buckets: map[caller]*rate.Limiter{}, prune: rate.Sometimes{Interval: 10 * time.Second}}
}

func (l *limiter) allow(remote, guest string) bool {
	from, _ := netip.ParseAddrPort(remote) // all clients of a Unix socket are one
	who := caller{from.Addr(), guest}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.prune.Do(func() {
		maps.DeleteFunc(l.buckets, func(_ caller, b *rate.Limiter) bool { return b.Tokens() >= float64(b.Burst()) })
	})
	bucket := l.buckets[who]
	if bucket == nil {
		bucket = rate.NewLimiter(rate.Limit(l.rate), int(min(max(l.rate, 1), 1e9)))
		l.buckets[who] = bucket
	}
	return bucket.Allow()
}
