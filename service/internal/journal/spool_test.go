package journal

import (
	"bytes"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readSpool(t *testing.T, dir string) (good []string, damaged int) {
	require.NoError(t, NewSpool(dir).Read(func(_ *Slot, data []byte, intact bool) {
		if intact {
			good = append(good, string(data))
		} else {
			damaged++
		}
	}))
	return good, damaged
}

func TestASpoolKeepsOnlyWhatIsNotErased(t *testing.T) {
	dir := t.TempDir()
	spool, slots := NewSpool(dir), make([]*Slot, 300)
	entry := func(i int) string { return fmt.Sprintf("entry %d %9000d", i, 0) } // so that there are several files
	var writers sync.WaitGroup
	var kept []string
	for i := range slots {
		if i%3 == 0 {
			kept = append(kept, entry(i))
		}
		writers.Go(func() {
			slot, err := spool.Add([]byte(entry(i)))
			if slots[i] = slot; assert.NoError(t, err) && i%3 != 0 {
				assert.NoError(t, spool.Erase(slot))
			}
		})
	}
	writers.Wait()
	good, damaged := readSpool(t, dir)
	assert.ElementsMatch(t, kept, good)
	assert.Zero(t, damaged)
	for i := 0; i < len(slots); i += 3 {
		data, err := os.ReadFile(slots[i].file.path)
		require.NoError(t, err)
		assert.False(t, bytes.Contains(data, []byte(entry(i+1))))
		require.NoError(t, spool.Erase(slots[i]))
	}
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestAnEntryCannotPassForAFrame(t *testing.T) {
	dir := t.TempDir()
	slot, err := NewSpool(dir).Add(append(appendFrame(nil, 1, &Entry{ID: usedID, Data: []byte("forged")}), "the rest"...))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(slot.file.path, int64(slot.size-1)))
	good, damaged := readSpool(t, dir)
	assert.Empty(t, good)
	assert.Positive(t, damaged)
}
