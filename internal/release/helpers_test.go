package release

import (
	"bytes"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
)

const module = "github.com/provegraph/provegraph"

// shell is where a program runs, and what it has beyond the test's environment.
type shell struct {
	dir string
	env []string
}

func (s shell) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = s.dir, &stderr
	cmd.Env = append(cmd.Environ(), s.env...)
	out, err := cmd.Output()
	require.NoError(t, err, "%s %q:\n%s%s", program, args, out, &stderr)
	return strings.TrimSpace(string(out))
}

// dependOnCheckout makes go test run the test again after any source has changed.
// It does not see what a child process reads, but does see a directory's listing.
func dependOnCheckout(t *testing.T) {
	require.NoError(t, filepath.WalkDir(fixture.Root(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") && path != fixture.Root() {
			return filepath.SkipDir
		}
		return err
	}))
}
