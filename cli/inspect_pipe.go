package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
)

// inspectAny is inspect for a pipe too. Telling the families apart takes several
// readings, so a pipe is copied to a file that only this user can read.
func inspectAny(ctx context.Context, path string, config *pipelines.Config) (*family.Description, error) {
	if !inputfile.IsStream(path) {
		return inputfile.Await(ctx, func() (*family.Description, error) { return inspect(ctx, path, config) })
	}
	copied, err := os.CreateTemp("", "provegraph-")
	if err != nil {
		return nil, fmt.Errorf("cannot copy %s to a file under TMPDIR: %w", path, inputfile.Cause(err))
	}
	defer func() { _, _ = copied.Close(), os.Remove(copied.Name()) }()
	name := copied.Name()
	if runtime.GOOS == "linux" && os.Remove(name) == nil { // so that no kill leaves a witness behind
		name = fmt.Sprint("/proc/self/fd/", copied.Fd())
	}
	d, err := inputfile.Await(ctx, func() (*family.Description, error) {
		pipe, _, err := inputfile.Open(path)
		if err != nil {
			return nil, &groth16.InputError{Path: path, Err: err}
		}
		defer func() { _ = pipe.Close() }()
		if _, err := io.Copy(copied, pipe); err != nil {
			return nil, fmt.Errorf("cannot copy %s to a file under TMPDIR: %w", path, inputfile.Cause(err))
		}
		return inspect(ctx, name, config)
	})
	if err != nil {
		code, message := explain(ctx, err)
		return nil, exitError{errors.New(strings.ReplaceAll(message, name, path)), code}
	}
	return d, nil
}
