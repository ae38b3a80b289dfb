//go:build linux

package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vbauerster/mpb/v8/decor"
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
		b := &bar{out: tty, label: "loading the key", counters: []decor.Decorator{decor.Counters(decor.SizeB1024(0), "% .1f of % .1f")}}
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
	t.Run("work of unknown length shows by itself", func(t *testing.T) {
		screen, tty := terminal(t)
		done := (&app{stderr: tty}).spinner("reading the key")
		line, err := bufio.NewReader(screen).ReadString('\n')
		done()
		require.NoError(t, errors.Join(err, tty.Close()))
		assert.Regexp(t, `reading the key.*\ds`, line)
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

func TestBarShowsItsCountAndLosesNoLine(t *testing.T) {
	screen, tty := terminal(t)
	bar := &bar{out: tty, counters: []decor.Decorator{decor.CountersNoUnit("%d of %d")}}
	bar.report(1, 2)
	shown := bufio.NewReader(screen)
	for line := ""; !strings.Contains(line, "1 of 2"); {
		var err error
		line, err = shown.ReadString('\n')
		require.NoError(t, err)
	}
	bar.report(2, 2)
	_, err := fmt.Fprintln(bar, "the last input failed")
	require.NoError(t, err)
	bar.remove()
	require.NoError(t, tty.Close())
	rest, _ := io.ReadAll(shown) // a terminal ends with an error
	assert.Contains(t, string(rest), "the last input failed")
}

func TestALogIsToldTheTimeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		parts := &partsBar{app: &app{stderr: &log}}
		defer parts.remove()
		for _, part := range []string{"computing", "checking"} {
			for done := range int64(4) {
				parts.report(part, done, 5)
				time.Sleep(20 * time.Second)
			}
		}
		assert.Equal(t, "provegraph: computing: 40%, 1m0s left\nprovegraph: checking: 40%, 1m0s left\n", log.String())
	})
}
