//go:build linux

package cli_test

import (
	"bytes"
	"context"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cli"
)

func TestBatchDoesNotWaitForAPipeWithoutWriter(t *testing.T) {
	enterSpoiltFiles(t)
	require.NoError(t, syscall.Mkfifo("pipe", 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stderr := onWrite(func(line []byte) {
		if bytes.Contains(line, []byte("wrong.wtns: the witness does not satisfy")) {
			cancel()
		}
	})
	args := []string{"batch", "--device=cpu", "--set=stages.synthesize.workers=1", "a.zkey", "pipe", "wrong.wtns"}
	assert.Equal(t, 130, cli.Run(ctx, args, nil, stderr))
	require.NoError(t, os.WriteFile("pipe", nil, 0o600)) // ends the opening that still waits
}
