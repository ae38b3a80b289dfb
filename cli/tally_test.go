//go:build linux

package cli

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTallyShowsItsCountAndLosesNoLine(t *testing.T) {
	screen, tty := terminal(t)
	bar := &tally{out: tty}
	bar.start("proving", 2)
	bar.count()
	shown := bufio.NewReader(screen)
	for line := ""; !strings.Contains(line, "1 of 2"); {
		var err error
		line, err = shown.ReadString('\n')
		require.NoError(t, err)
	}
	bar.count()
	_, err := fmt.Fprintln(bar, "the last input failed")
	require.NoError(t, err)
	bar.stop()
	require.NoError(t, tty.Close())
	rest, _ := io.ReadAll(shown) // a terminal ends with an error
	assert.Contains(t, string(rest), "the last input failed")
}
