package inputfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
)

// Standard is the name of standard input, or of standard output.
const Standard = "-"

// Stat is [os.Stat] for the name of an input.
func Stat(path string) (fs.FileInfo, error) {
	if path == Standard {
		return os.Stdin.Stat()
	}
	return os.Stat(path)
}

// IsStream reports whether an input exists and can be read only once.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return path == Standard || err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

// needsRelay reports whether a name stands for standard input and cannot be opened. Linux does not
// open /dev/stdin if it is a socket, which is what Node gives to a child.
func needsRelay(path string) bool {
	info, err := os.Stat(path)
	if path == Standard || err != nil || info.Mode()&fs.ModeSocket == 0 {
		return path == Standard
	}
	stdin, err := os.Stdin.Stat()
	return err == nil && os.SameFile(info, stdin)
}

var relayed atomic.Pointer[os.File]

// relay copies standard input into a pipe, which its reader may close to end a wait.
func relay() (*os.File, error) {
	stdin := os.Stdin
	if relayed.Swap(stdin) == stdin {
		return nil, errors.New("standard input has been read already: only one input can come from it")
	}
	r, w, err := os.Pipe()
	if err == nil {
		go func() {
			_, _ = io.Copy(w, stdin) // the reader finds the input cut short
			_ = w.Close()
		}()
	}
	return r, err
}
