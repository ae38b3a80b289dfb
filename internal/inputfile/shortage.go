package inputfile

import (
	"errors"
	"slices"
	"syscall"
)

// ErrNoTemporary is a shortage, whatever its cause.
var ErrNoTemporary = errors.New("cannot create a directory under TMPDIR")

// IsShortage reports whether err says that the machine has run out of something, such as file
// descriptors or disk space. The file that it names is then not to blame.
func IsShortage(err error) bool {
	shortages := []error{ErrNoTemporary, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EAGAIN}
	return slices.ContainsFunc(shortages, func(shortage error) bool { return errors.Is(err, shortage) })
}
