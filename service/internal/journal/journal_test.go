package journal

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func entry(i int) *Entry {
	return &Entry{ID: ID{byte(i)}, Time: time.Now(), Data: fmt.Append(nil, "entry ", i)}
}

// open returns the journal, and the names of the damage that it has found.
func open(t *testing.T, dir string) (*Journal, *[]string) {
	var damage []string
	j, err := Open(dir, time.Hour, func(name string, _ []byte) { damage = append(damage, name) })
	require.NoError(t, err)
	t.Cleanup(j.Close)
	return j, &damage
}

func contents(j *Journal) (all []string) {
	for e, err := j.Latest(math.MaxUint64); err == nil; e, err = j.Latest(e.Position - 1) {
		all = append(all, string(e.Data))
	}
	return all
}

func TestCallersShareAFlushThatBeginsAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flushed [][]int
		failure, proceed := errors.New("full"), make(chan error)
		g := Group[int]{Flush: func(items []int) error {
			flushed = append(flushed, slices.Sorted(slices.Values(items)))
			return <-proceed
		}}
		var callers sync.WaitGroup
		callers.Go(func() { assert.NoError(t, g.Do(0)) })
		synctest.Wait()
		for i := range 3 {
			callers.Go(func() { assert.Equal(t, failure, g.Do(1+i)) })
		}
		for waiting := 0; waiting < 3; {
			g.mu.Lock()
			if g.next != nil {
				waiting = len(g.next.items)
			}
			g.mu.Unlock()
		}
		proceed <- nil
		proceed <- failure
		callers.Wait()
		assert.Equal(t, [][]int{{0}, {1, 2, 3}}, flushed)
	})
}

func TestOnlyOneWriterGetsAnID(t *testing.T) {
	dir := t.TempDir()
	j, _ := open(t, dir)
	var added atomic.Int64
	var writers sync.WaitGroup
	for i := range 200 {
		writers.Go(func() {
			if e := entry(i % 20); assert.NoError(t, j.Add(e)) && e.Position > 0 {
				added.Add(1)
			}
		})
	}
	writers.Wait()
	assert.EqualValues(t, 20, added.Load())

	again, damage := open(t, dir)
	require.NoError(t, again.Add(entry(7), entry(20)))
	assert.Equal(t, append([]string{"entry 20"}, contents(j)...), contents(again))
	assert.Equal(t, 21, again.Len())
	assert.Empty(t, *damage)
}

func TestAFlippedByteCostsAtMostItsOwnEntry(t *testing.T) {
	dir := t.TempDir()
	j, _ := open(t, dir)
	require.NoError(t, j.Add(entry(0), entry(1), entry(2)))
	path, whole := j.segments[0].path, contents(j)
	good, err := os.ReadFile(path)
	require.NoError(t, err)
	for at := range good {
		bad, hit := slices.Clone(good), at/(len(good)/3)
		bad[at] ^= 0x40
		require.NoError(t, os.WriteFile(path, bad, 0o600))
		again, damage := open(t, dir)
		if at%(len(good)/3) < len(marker) {
			assert.Equal(t, whole, contents(again), "byte %d", at)
			continue
		}
		assert.Equal(t, slices.Delete(slices.Clone(whole), 2-hit, 3-hit), contents(again), "byte %d", at)
		assert.Equal(t, []string{fmt.Sprint(filepath.Base(path), ".", hit*len(good)/3)}, *damage)
	}
}

func TestDamageWhileOpenIsFound(t *testing.T) {
	j, damage := open(t, t.TempDir())
	require.NoError(t, j.Add(entry(0), entry(1)))
	require.NoError(t, os.Truncate(j.segments[0].path, int64(j.writer.size-1)))
	_, err := j.Get(ID{1})
	assert.ErrorIs(t, err, ErrNotFound)
	assert.Equal(t, []string{"entry 0"}, contents(j))
	assert.Len(t, *damage, 1)
}

func TestEntriesAndTheirFilesExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		j, _ := open(t, dir)
		require.NoError(t, j.Add(entry(0)))
		time.Sleep(40 * time.Minute)
		require.NoError(t, j.Add(entry(1)))
		time.Sleep(40 * time.Minute)
		assert.Equal(t, []string{"entry 1"}, contents(j))

		require.NoError(t, j.Add(entry(0)))
		require.NoError(t, j.Expire())
		assert.Equal(t, []string{"entry 0", "entry 1"}, contents(j))
		time.Sleep(2 * time.Hour)
		require.NoError(t, j.Expire())
		files, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, files)
		assert.Zero(t, j.Len())
		_, damage := open(t, dir)
		assert.Empty(t, *damage)
	})
}

// threeSegments leaves two entries in each.
func threeSegments(t *testing.T) (dir string, paths []string) {
	dir = t.TempDir()
	for i := range 3 {
		j, _ := open(t, dir)
		require.NoError(t, j.Add(entry(2*i), entry(2*i+1)))
		paths = append(paths, j.writer.segment.path)
		j.Close()
	}
	return dir, paths
}

func TestEntriesThatAreGoneAreReported(t *testing.T) {
	frame := int64(headerSize + len(entry(0).Data))
	for name, c := range map[string]struct {
		harm func(path string) error
		kept int
	}{
		"deleted":             {os.Remove, 0},
		"emptied":             {func(path string) error { return os.Truncate(path, 0) }, 0},
		"cut between entries": {func(path string) error { return os.Truncate(path, frame) }, 1},
	} {
		for segment := range 3 {
			dir, paths := threeSegments(t)
			require.NoError(t, c.harm(paths[segment]))
			want := []string{fmt.Sprintf("results-%d-to-%d", 2*segment+1+c.kept, 2*segment+2)}
			for added := range 2 { // the name stays the same, also after more entries
				j, damage := open(t, dir)
				assert.Equal(t, want, *damage, name)
				assert.Len(t, contents(j), 4+c.kept+added)
				if segment == 0 && c.kept == 0 {
					break // the next write moves the extent past them
				}
				require.NoError(t, j.Add(entry(10+added)))
			}
		}
	}
	dir, paths := threeSegments(t)
	require.NoError(t, errors.Join(os.Remove(paths[0]), os.Remove(paths[1]), os.Remove(paths[2])))
	_, damage := open(t, dir)
	assert.Equal(t, []string{"results-1-to-6"}, *damage)
}

func TestAJournalWithoutAnExtent(t *testing.T) {
	dir, paths := threeSegments(t)
	require.NoError(t, errors.Join(os.Remove(dir+".extent"), os.Remove(paths[0]))) // which may have expired
	_, damage := open(t, dir)
	assert.Empty(t, *damage)
	require.NoError(t, os.Truncate(paths[2], 0))
	j, damage := open(t, dir)
	assert.Equal(t, []string{filepath.Base(paths[2])}, *damage)
	assert.Equal(t, []string{"entry 3", "entry 2"}, contents(j))
}

func TestASegmentThatIsDeletedWhileOpenTakesNoMore(t *testing.T) {
	j, damage := open(t, t.TempDir())
	require.NoError(t, j.Add(entry(0)))
	path := j.writer.segment.path
	require.NoError(t, os.Remove(path))
	require.NoError(t, j.Add(entry(1)))
	assert.Equal(t, []string{"entry 1"}, contents(j))
	assert.Equal(t, []string{filepath.Base(path)}, *damage)
}

func TestAFailedWriteIsNoLoss(t *testing.T) {
	dir := t.TempDir()
	j, _ := open(t, dir)
	require.NoError(t, j.Add(entry(0)))
	require.NoError(t, os.Rename(dir, dir+"-away"))
	require.Error(t, j.Add(entry(1)))
	require.NoError(t, os.Rename(dir+"-away", dir))
	require.NoError(t, j.Add(entry(1)))
	again, damage := open(t, dir)
	assert.Equal(t, []string{"entry 1", "entry 0"}, contents(again))
	assert.Empty(t, *damage)
}
