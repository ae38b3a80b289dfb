//go:build unix

package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func text(path, s string) File {
	return File{Path: path, Write: func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}}
}

// inDirectory moves to a directory that holds only the file "old".
func inDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("old", []byte("before"), 0o600))
}

func listing(t *testing.T) map[string]string {
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	files := map[string]string{}
	for _, e := range entries {
		if e.Type().IsRegular() {
			data, err := os.ReadFile(e.Name())
			require.NoError(t, err)
			files[e.Name()] = string(data)
		}
	}
	return files
}

var untouched = map[string]string{"old": "before"}

func TestWrite(t *testing.T) {
	t.Run("creates and replaces files, keeping permissions", func(t *testing.T) {
		inDirectory(t)
		require.NoError(t, Write(t.Context(), text("old", "a"), text("a new one", "b")))
		assert.Equal(t, map[string]string{"old": "a", "a new one": "b"}, listing(t))
		info, err := os.Stat("old")
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	})
	t.Run("touches nothing when one file fails", func(t *testing.T) {
		inDirectory(t)
		cause := errors.New("disk full")
		err := Write(t.Context(), text("old", "a"), text("new", "b"), File{Path: "last", Write: func(io.Writer) error { return cause }})
		assert.ErrorIs(t, err, cause)
		assert.ErrorContains(t, err, "cannot write last")
		assert.Equal(t, untouched, listing(t))
	})
	t.Run("puts files back when a later rename fails", func(t *testing.T) {
		inDirectory(t)
		blocked := File{Path: "last", Write: func(io.Writer) error { return os.Mkdir("last", 0o700) }}
		assert.ErrorContains(t, Write(t.Context(), text("old", "a"), text("new", "b"), blocked), "cannot write last")
		assert.Equal(t, untouched, listing(t))
	})
	t.Run("writes through symbolic links, dangling or not", func(t *testing.T) {
		inDirectory(t)
		require.NoError(t, os.Symlink("old", "link"))
		require.NoError(t, os.Symlink("new", "dangling"))
		require.NoError(t, Write(t.Context(), text("link", "a"), text("dangling", "b")))
		assert.Equal(t, map[string]string{"old": "a", "new": "b"}, listing(t))
	})
	t.Run("writes to a pipe, more than once", func(t *testing.T) {
		r, w, err := os.Pipe()
		require.NoError(t, err)
		path := fmt.Sprintf("/dev/fd/%d", w.Fd())
		require.NoError(t, Check([]string{path, path}))
		require.NoError(t, Write(t.Context(), text(path, "a"), text(path, "b")))
		require.NoError(t, w.Close())
		got, err := io.ReadAll(r)
		require.NoError(t, err)
		assert.Equal(t, "ab", string(got))
	})
	t.Run("appends to a descriptor that is redirected to a file", func(t *testing.T) {
		inDirectory(t)
		f, err := os.OpenFile("old", os.O_WRONLY|os.O_APPEND, 0)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(fmt.Sprintf("/dev/fd/%d", f.Fd()), "stdout"))
		require.NoError(t, Write(t.Context(), text("stdout", ", after")))
		require.NoError(t, f.Close())
		assert.Equal(t, map[string]string{"old": "before, after"}, listing(t))
	})
}

func TestWriteWhenTheContextEnds(t *testing.T) {
	t.Run("still writes regular files", func(t *testing.T) {
		inDirectory(t)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		require.NoError(t, Write(ctx, text("old", "a")))
		assert.Equal(t, map[string]string{"old": "a"}, listing(t))
	})
	t.Run("gives up on a pipe without a reader", func(t *testing.T) {
		inDirectory(t)
		require.NoError(t, syscall.Mkfifo("pipe", 0o600))
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		assert.ErrorIs(t, Write(ctx, text("old", "a"), text("pipe", "b")), context.Canceled)
		assert.Equal(t, untouched, listing(t))
		got, err := os.ReadFile("pipe") // ends the opening that still waits
		require.NoError(t, err)
		assert.Empty(t, got)
	})
	t.Run("gives up on a reader that has stalled", func(t *testing.T) {
		inDirectory(t)
		r, w, err := os.Pipe()
		require.NoError(t, err)
		defer func() { require.NoError(t, errors.Join(r.Close(), w.Close())) }()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() {
			_, _ = r.Read(make([]byte, 1))
			cancel()
		}()
		overflowing := text(fmt.Sprintf("/dev/fd/%d", w.Fd()), string(make([]byte, 4<<20)))
		assert.ErrorIs(t, Write(ctx, text("old", "a"), overflowing), context.Canceled)
		assert.Equal(t, untouched, listing(t))
	})
}

func TestCheck(t *testing.T) {
	inDirectory(t)
	require.NoError(t, os.Symlink("old", "link"))
	t.Run("passes and leaves nothing behind", func(t *testing.T) {
		assert.NoError(t, Check([]string{"old", "new"}, "missing input"))
		assert.Equal(t, untouched, listing(t))
	})
	for cause, outputs := range map[string][]string{
		"cannot write none/new: no such file":       {"none/new"},
		"it is a directory":                         {"."},
		"the name is empty":                         {""},
		"./new: it is the same file as the output":  {"new", "./new"},
		"link: it is the same file as the output o": {"old", "link"},
		"it is also the input old":                  {"link"},
	} {
		t.Run("says "+cause, func(t *testing.T) { assert.ErrorContains(t, Check(outputs, "old"), cause) })
	}
}

func TestANewFileReplacesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	late := File{Path: "late", New: true, Write: func(io.Writer) error { return os.WriteFile("late", []byte("theirs"), 0o600) }}
	for range 2 { // it appears during the first write, and is there before the second
		require.ErrorIs(t, Write(t.Context(), text("first", "a"), late), os.ErrExist)
		data, err := os.ReadFile("late")
		require.NoError(t, err)
		require.Equal(t, "theirs", string(data))
		require.NoFileExists(t, "first")
	}
}
