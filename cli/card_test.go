//go:build linux

package cli_test

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cli"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/standin"
)

func TestTheDevicesWarningReachesTheUser(t *testing.T) {
	card := standin.New(t, standin.Config{Memory: 1 << 30})
	t.Setenv("PROVEGRAPH_DEVICE", "cuda")
	t.Setenv("PROVEGRAPH_DRIVER", card.Path)
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS(".", os.DirFS(fixture.Multiplier.Path(""))))
	saveGnark(t, "g.", gnarktest.New(t, curve.BN254, new(gnarktest.Square)))
	for _, line := range []string{"prove circuit.zkey witness.wtns p q", "batch circuit.zkey witness.wtns", "gnark prove g.r1cs g.pk g.vk g.good p q"} {
		card.LimitLocking(0)
		// The first line says that the device has started.
		limit := onWrite(func([]byte) { card.LimitLocking(1) })
		var stderr bytes.Buffer
		require.Zero(t, cli.Run(t.Context(), strings.Fields(line), nil, io.MultiWriter(&stderr, limit)), stderr.String())
		assert.Regexp(t, `(?m)^provegraph: warning: .* could not be page-locked`, stderr.String(), line)
	}
}
