package inputfile

import (
	"errors"
	"slices"
	"syscall"
)

// IsShortage reports whether err says that the machine has run out of something, such as file
// descriptors or disk space. The file that it names is then not to blame.
func IsShortage(err error) bool {
	shortages := []error{syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EAGAIN}
	return slices.ContainsFunc(shortages, func(shortage error) bool { return errors.Is(err, shortage) })
}
