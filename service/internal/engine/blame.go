package engine

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/stages"
)

// Explain returns the reason for an error that any worker would meet again.
func Explain(err error) (api.Reason, string) {
	if errors.Is(err, inputfile.ErrChanged) || errors.Is(err, cuda.ErrLost) || inputfile.IsShortage(err) || errors.Is(err, syscall.EIO) {
		return api.Reason_REASON_UNSPECIFIED, ""
	}
	if errors.Is(err, graph.ErrNeverFits) {
		return api.Reason_REASON_NEVER_FITS, WithoutPaths(err)
	}
	if e, ok := errors.AsType[*family.KeyError](err); ok {
		return api.Reason_REASON_BAD_KEY, e.Error()
	}
	if errors.Is(err, blame.ErrDamagedKey) {
		return api.Reason_REASON_BAD_KEY, blame.ErrDamagedKey.Error()
	}
	if e, ok := errors.AsType[*groth16.InputError](err); ok {
		return api.Reason_REASON_BAD_INPUT, e.Err.Error() // the path is this machine's business
	}
	if e, ok := errors.AsType[*family.UnsatisfiedError](err); ok {
		return api.Reason_REASON_UNSATISFIED, e.Error()
	}
	if errors.Is(err, stages.ErrUnsatisfied) {
		return api.Reason_REASON_UNSATISFIED, stages.ErrUnsatisfied.Error()
	}
	return api.Reason_REASON_UNSPECIFIED, ""
}

// directories matches all of a path but its last name.
var directories = regexp.MustCompile(`(^|[\s"'(])(\.{0,2}/|[A-Za-z]:\\)([^\s:"']*[/\\])?`)

// WithoutPaths words an error for a client, who has no business with this machine's directories.
func WithoutPaths(err error) string {
	text := err.Error()
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		text = strings.ReplaceAll(text, e.Path, filepath.Base(e.Path))
	}
	return directories.ReplaceAllString(text, "$1")
}
