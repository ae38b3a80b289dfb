package worker

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
)

func TestAWorkerStaysWithALargeKeyForAWhile(t *testing.T) {
	w, now := &Worker{lastKey: "last"}, time.Now()
	stays := func(digest string, size int64, other api.Priority, waited time.Duration) bool {
		own := &lane{Lane: queue.Lane{Route: queue.Route{Digest: digest}, Priority: api.Priority_PRIORITY_LOW}, key: keys.Key{Size: size}}
		return w.staysWith(own, &lane{Lane: queue.Lane{Route: queue.Route{Digest: "other"}, Priority: other}, since: now.Add(-waited)}, now)
	}
	const large, low, normal = 44 << 30, api.Priority_PRIORITY_LOW, api.Priority_PRIORITY_NORMAL
	assert.True(t, stays("last", large, low, 2*time.Minute))
	assert.False(t, stays("last", large, low, 3*time.Minute))
	assert.False(t, stays("last", large, normal, 0))
	assert.False(t, stays("last", 4<<30, low, 0))
	assert.False(t, stays("earlier", large, low, 0))
}
