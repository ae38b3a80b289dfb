package gnarkview

import "context"

// A File is the path that a proving key was read from. As the key's backing, it leads to
// the prepared points beside it.
type File string

// Path returns the path.
func (f File) Path() string { return string(f) }

// Changed reports false, since gnark's key is a copy of the file.
func (File) Changed() bool { return false }

// Close does nothing.
func (File) Close() error { return nil }

type fileKey struct{}

// WithFile says, to a call that loads a key, which file that is from.
func WithFile(ctx context.Context, f File) context.Context {
	return context.WithValue(ctx, fileKey{}, f)
}

// FileOf returns what [WithFile] was given.
func FileOf(ctx context.Context) (File, bool) {
	f, ok := ctx.Value(fileKey{}).(File)
	return f, ok
}
