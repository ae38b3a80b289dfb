package stages

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const dirPrefix = "provegraph-exec-"

// privateDir makes a temporary directory for its owner alone, and locks it until
// it is removed. It first removes those that nobody has locked: their process was
// killed, and they hold its secrets.
func privateDir() (dir string, remove func() error, err error) {
	entries, _ := os.ReadDir(os.TempDir()) // if this fails, so does MkdirTemp
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), dirPrefix) {
			removeAbandoned(filepath.Join(os.TempDir(), entry.Name()))
		}
	}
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

func lock(dir *os.File) error { return syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }

func removeAbandoned(path string) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_DIRECTORY, 0)
	if err != nil {
		return
	}
	defer func() { _ = dir.Close() }()
	info, err := dir.Stat()
	// A new one may be about to be locked.
	if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() && time.Since(info.ModTime()) > time.Minute && lock(dir) == nil {
		_ = os.RemoveAll(path)
	}
}

func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
