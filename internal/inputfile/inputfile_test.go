//go:build unix

package inputfile

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAGraphFromCircomWitnessRsIsNamed(t *testing.T) {
	head := []byte{0: 0x87, 1: 0xcf, 2: 1, 3: 2, 4: 32, 5: 1, 38: 3}
	assert.ErrorContains(t, WrongKind(head, Wasm), "it is a graph from circom-witness-rs, not a WebAssembly program (.wasm): use the circuit's .wasm")
	head[20] = 1
	assert.Empty(t, Describe(head))
}

func TestAFileThatStartsWithItsLengthIsNeverText(t *testing.T) {
	for length := range uint64(1 << 10) {
		require.Empty(t, Describe(binary.LittleEndian.AppendUint64(nil, length)), length)
	}
}

func TestMap(t *testing.T) {
	// mapPipe maps a pipe that holds text, and that ends only if closed is set.
	mapPipe := func(t *testing.T, text string, closed bool) string {
		r, w, err := os.Pipe()
		require.NoError(t, err)
		t.Cleanup(func() { _, _ = r.Close(), w.Close() })
		_, err = w.WriteString(text)
		require.NoError(t, err)
		if closed {
			require.NoError(t, w.Close())
		}
		m, err := Map(fmt.Sprintf("/dev/fd/%d", r.Fd()), "zkey")
		require.NoError(t, err)
		defer func() { assert.NoError(t, m.Close()) }()
		return string(m.Data)
	}
	t.Run("reads a pipe whole", func(t *testing.T) {
		text := strings.Repeat("zkey", 2000)
		assert.Equal(t, text, mapPipe(t, text, true))
	})
	t.Run("stops at the head of a device", func(t *testing.T) {
		m, err := Map("/dev/zero", "")
		require.NoError(t, err)
		assert.Len(t, m.Data, HeadSize)
	})
	t.Run("stops at the head of a pipe of another kind", func(t *testing.T) {
		assert.Equal(t, Witness, Describe([]byte(mapPipe(t, strings.Repeat("wtns", 2000), false))))
	})
}
