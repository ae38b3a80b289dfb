package stages

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	dirPrefix = "provegraph-exec-"
	// grace spares a new directory, which may be about to be locked.
	grace = time.Minute
)

// lastSweep is when this process last listed the temporary directory, or nil.
var lastSweep atomic.Pointer[time.Time]

// privateDir makes a temporary directory for its owner alone, and locks it until
// it is removed.
func privateDir() (dir string, remove func() error, err error) {
	sweep(time.Now())
	if dir, err = os.MkdirTemp("", dirPrefix); err != nil {
		return "", nil, err
	}
	held, err := os.Open(dir)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	_ = lock(held) // where there are no locks, nothing counts as abandoned either
	return dir, func() error { return errors.Join(os.RemoveAll(dir), held.Close()) }, nil
}

// sweep removes the directories that nobody has locked: their process was killed,
// and they may hold its secrets. It looks once in each period of grace, and not just
// once, because a daemon that restarts at once finds them too new.
func sweep(now time.Time) {
	if last := lastSweep.Load(); last != nil && now.Sub(*last) < grace || !lastSweep.CompareAndSwap(last, &now) {
		return
	}
	entries, _ := os.ReadDir(os.TempDir()) // if this fails, so does MkdirTemp
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), dirPrefix) {
			removeAbandoned(filepath.Join(os.TempDir(), entry.Name()), now)
		}
	}
}

func lock(dir *os.File) error { return syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }

func removeAbandoned(path string, now time.Time) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_DIRECTORY, 0)
	if err != nil {
		return
	}
	defer func() { _ = dir.Close() }()
	info, err := dir.Stat()
	if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() && now.Sub(info.ModTime()) > grace && lock(dir) == nil {
		_ = os.RemoveAll(path)
	}
}

func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
