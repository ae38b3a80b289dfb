//go:build linux

package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// terminal returns the two ends of a pseudo-terminal.
func terminal(t *testing.T) (screen, tty *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Skipf("this test needs a pseudo-terminal: %v", err)
	}
	t.Cleanup(func() { _ = screen.Close() })
	fd := int(screen.Fd())
	require.NoError(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	require.NoError(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 100}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	require.NoError(t, err)
	tty, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_WRONLY|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	return screen, tty
}

func TestBar(t *testing.T) {
	t.Run("slow work shows its bytes", func(t *testing.T) {
		screen, tty := terminal(t)
		b := &bar{out: tty, label: "loading the key"}
		b.report(1<<20, 4<<20)
		var shown bytes.Buffer
		for !bytes.Contains(shown.Bytes(), []byte("\n")) {
			_, err := io.CopyN(&shown, screen, 1)
			require.NoError(t, err)
		}
		b.remove()
		require.NoError(t, tty.Close())
		assert.Regexp(t, `loading the key.*of 4.0 MiB`, shown.String())
	})
	t.Run("quick work shows nothing", func(t *testing.T) {
		screen, tty := terminal(t)
		b := &bar{out: tty, due: time.Now().Add(time.Hour)}
		b.report(1, 2)
		b.remove()
		require.NoError(t, tty.Close())
		shown, _ := io.ReadAll(screen) // which ends in an error once the terminal is closed
		assert.Empty(t, shown)
	})
}
