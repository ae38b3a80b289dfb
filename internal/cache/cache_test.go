package cache

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type term struct{ coefficient, wire uint32 }

type sample struct {
	terms       []term
	tables      [][]uint32
	names       map[uint32]string
	next, none  *sample
	sides       [2][]byte
	empty, text string
	lock        sync.Mutex `cache:"-"`
}

func newSample(terms int) *sample {
	s := &sample{
		terms: make([]term, terms), tables: [][]uint32{{1, 2}, nil, {}}, names: map[uint32]string{1: "one", 2: "two"},
		next: &sample{text: "next"}, none: nil, empty: "", sides: [2][]byte{{3}, {4}}, text: strings.Repeat("long", leastPiece/4),
	}
	for i := range s.terms {
		s.terms[i] = term{uint32(i), ^uint32(i)}
	}
	return s
}

func private(t *testing.T) string { return filepath.Join(t.TempDir(), "cache") }

func TestAValueComesBack(t *testing.T) {
	dir, want := private(t), newSample(mostPiece/8+5)
	e := Find(dir, "kind", []byte("ab"), []byte("c"))
	require.Nil(t, Load[sample](e))
	want.lock.Lock()
	Store(e, want)
	want.lock.Unlock()
	got := Load[sample](Find(dir, "kind", []byte("ab"), []byte("c")))
	require.NotNil(t, got)

	assert.Nil(t, Load[term](e))
	assert.Nil(t, Load[sample](Find(dir, "other", []byte("ab"), []byte("c"))))
	assert.Nil(t, Load[sample](Find(dir, "kind", []byte("a"), []byte("bc"))))
	assert.Nil(t, Load[sample](Find(dir, "kind", []byte("ab"), []byte("d"))))

	require.NoError(t, os.Truncate(filepath.Join(e.path, "0"), 0))
	assert.True(t, assert.ObjectsAreEqual(want, got), "the value needs its files no longer")
}

func TestDamage(t *testing.T) {
	want := newSample(leastPiece / 8)
	damages := map[string]func(path string) error{
		"removed":   os.Remove,
		"emptied":   func(path string) error { return os.Truncate(path, 0) },
		"cut short": func(path string) error { return os.Truncate(path, 100) },
		"writable":  func(path string) error { return os.Chmod(path, 0o666) },
		"one bit": func(path string) error {
			data, _ := os.ReadFile(path)
			data[len(data)/2] ^= 1
			return os.WriteFile(path, data, 0o600)
		},
	}
	e := Find(private(t), "kind")
	for name, damage := range damages {
		for _, file := range []string{indexName, "0", "1"} {
			Store(e, want)
			require.True(t, assert.ObjectsAreEqual(want, Load[sample](e)), "storing again repairs it")
			require.NoError(t, damage(filepath.Join(e.path, file)))
			assert.True(t, Load[sample](e) == nil, "%s: %s", file, name)
		}
	}

	other := Find(filepath.Dir(e.path), "other")
	Store(e, want)
	require.NoError(t, os.Rename(e.path, other.path))
	assert.True(t, Load[sample](other) == nil, "an entry under another's name")

	require.NoError(t, os.RemoveAll(filepath.Dir(e.path)))
	Store(e, want)
	assert.True(t, Load[sample](e) != nil, "the whole cache was deleted")
}

func TestTheLeastRecentlyUsedGo(t *testing.T) {
	defer func(size int64) { MaxSize = size }(MaxSize)
	MaxSize = 2500
	dir, value := private(t), make([]byte, 1000)
	a, b, c := Find(dir, "a"), Find(dir, "b"), Find(dir, "c")
	for i, e := range []Entry{a, b} {
		Store(e, &value)
		require.NoError(t, os.Chtimes(e.path, time.Time{}, time.Now().Add(time.Duration(i-5)*time.Hour)))
	}
	require.NotNil(t, Load[[]byte](a))
	Store(c, &value)
	Store(Find(dir, "too large"), new(make([]byte, MaxSize)))
	left, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{a.path, c.path}, left)
}

func BenchmarkLoad(b *testing.B) {
	e, value := Find(filepath.Join(b.TempDir(), "cache"), "kind"), make([]byte, 512<<20)
	Store(e, &value)
	b.SetBytes(int64(len(value)))
	for b.Loop() {
		require.NotNil(b, Load[[]byte](e))
	}
}
