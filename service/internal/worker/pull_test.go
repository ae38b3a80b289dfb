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
	rank := func(digest string, size int64, priority api.Priority, waited time.Duration) time.Duration {
		return w.rank(&lane{Lane: queue.Lane{Digest: digest, Priority: priority}, key: keys.Key{Size: size}, since: now.Add(-waited)}, now)
	}
	const large, low, normal = 44 << 30, api.Priority_PRIORITY_LOW, api.Priority_PRIORITY_NORMAL
	assert.Greater(t, rank("last", large, low, 0), rank("other", large, low, 20*time.Second))
	assert.Less(t, rank("last", large, low, 0), rank("other", large, low, 30*time.Second))
	assert.Less(t, rank("last", large, low, 0), rank("other", large, normal, 0))
	assert.Less(t, rank("last", 100<<20, low, 0), rank("other", 100<<20, low, time.Millisecond))
}
