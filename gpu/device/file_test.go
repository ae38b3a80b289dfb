//go:build linux

package device_test

import (
	"os"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/inputfile"
)

func TestKeyFile(t *testing.T) {
	t.Parallel()
	t.Run("leaves the resident set piece by piece", func(t *testing.T) {
		r := newRig(t, anyCard(t), 64*kib)
		key, path := dense().mapped(t)
		file := &watchedFile{Mapping: key.Backing.(*inputfile.Mapping)}
		key.Backing = file
		var pieces int
		_, err := r.LoadKey(t.Context(), key, func(_, _ int64) {
			assert.Positive(t, file.forgotten.Swap(0), "bytes forgotten with this piece")
			pieces++
		})
		require.NoError(t, err)
		assert.Zero(t, residentBytes(t, path))
		assert.GreaterOrEqual(t, pieces, 5)
		assert.Equal(t, dense().key.H, key.H, "the points can be read again")
		assert.Positive(t, residentBytes(t, path))
	})

	t.Run("fails the load on a card if it is cut short", func(t *testing.T) {
		for _, when := range []string{"before", "during"} {
			r := newRig(t, anyCard(t), 24*kib)
			key, path := mixed().mapped(t)
			cut := func(_, _ int64) { assert.NoError(t, os.Truncate(path, 0)) }
			if when == "before" {
				cut(0, 0)
			}
			_, err := r.LoadKey(t.Context(), key, cut)
			assert.ErrorIs(t, err, inputfile.ErrChanged, when)
			assert.Zero(t, r.Residents())
		}
	})

	t.Run("fails a proof on the CPU if it is cut short", func(t *testing.T) {
		r, c := newRig(t, device.Options{Device: "cpu"}, 0), mixed()
		key, path := c.mapped(t)
		p, loaded := r.wire(wiring{}), r.load(key)
		p.prove(c, loaded)
		require.NoError(t, os.Truncate(path, 0))
		assert.ErrorIs(t, p.try(c, loaded, c.values), inputfile.ErrChanged)
	})
}

// watchedFile counts the bytes that a mapping is told to forget.
type watchedFile struct {
	*inputfile.Mapping
	forgotten atomic.Int64
}

func (f *watchedFile) Forget(part []byte) {
	f.forgotten.Add(int64(len(part)))
	f.Mapping.Forget(part)
}

// residentBytes returns how much of a mapped file is in the resident set.
func residentBytes(t *testing.T, path string) int64 {
	match := regexp.MustCompile(`(?s)` + regexp.QuoteMeta(path) + `\n.*?Rss: +(\d+) kB`).FindSubmatch(must(os.ReadFile("/proc/self/smaps")))
	require.NotNil(t, match)
	return must(strconv.ParseInt(string(match[1]), 10, 64)) * kib
}
