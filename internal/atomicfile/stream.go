package atomicfile

import (
	"bytes"
	"cmp"
	"context"
	"os"

	"github.com/provegraph/provegraph/internal/inputfile"
)

// IsStream reports whether [Write] would write to a path directly, and so replace nothing.
func IsStream(path string) bool {
	t, err := resolve(path)
	return err == nil && t.stream
}

func (t *target) writeStream(ctx context.Context, file File) error {
	write := func(f *os.File) error {
		if file.Secret && t.existing.Mode().IsRegular() { // a shell has redirected the stream
			_ = f.Chmod(ownerOnly)
		}
		return file.writeTo(streamWriter{ctx, f})
	}
	// Opening a redirected standard stream again would lose its position.
	for _, std := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := std.Stat(); err == nil && os.SameFile(info, t.existing) {
			return withoutPath(write(std), std.Name())
		}
	}
	f, err := inputfile.AwaitOpen(ctx, func() (*os.File, error) { return os.OpenFile(t.name, os.O_WRONLY|os.O_APPEND, 0) })
	if err != nil {
		return inputfile.Cause(err)
	}
	err = write(f)
	return withoutPath(cmp.Or(err, f.Close()), t.name)
}

// streamWriter gives up on a reader that has stalled once ctx ends.
type streamWriter struct {
	ctx  context.Context
	file *os.File
}

func (s streamWriter) Write(p []byte) (int, error) {
	kept := bytes.Clone(p) // the write may outlast this call
	return inputfile.Await(s.ctx, func() (int, error) { return s.file.Write(kept) })
}
