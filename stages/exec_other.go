//go:build !linux

package stages

import (
	"errors"
	"os"
	"syscall"
)

// privateDir makes a temporary directory for its owner alone.
func privateDir() (dir string, remove func() error, err error) {
	dir, err = os.MkdirTemp("", "provegraph-")
	return dir, func() error { return os.RemoveAll(dir) }, err
}

// dieWithParent does nothing where the system has no such setting.
func dieWithParent(*syscall.SysProcAttr) {}

type unnamed struct{}

func linkUnnamed(_, _ string, _ []byte) (unnamed, error) { return unnamed{}, errors.ErrUnsupported }

func (unnamed) wasRead() bool { return false }

func (unnamed) close() {}
