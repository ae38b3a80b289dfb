//go:build linux

package card

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
)

func TestUploadsThroughTheRingArriveWhole(t *testing.T) {
	for _, eager := range []bool{false, true} {
		r := newRig(t, curve.BN254, 1<<20, eager)
		ring, random := len(r.copier.pinned), rand.NewChaCha8([32]byte{})
		for _, size := range []int{1, ring/len(r.copier.fences) + 1, ring - 1, ring, ring + 1, 3*ring + 7} {
			data := make([]byte, size)
			_, err := random.Read(data)
			require.NoError(t, err)
			assert.True(t, bytes.Equal(data, r.download(r.upload(data), size)), "%d bytes", size)
		}
	}
}

func TestTheRingReportsTheFirstPieceThatFails(t *testing.T) {
	r := newRig(t, curve.BN254, 1<<20, false)
	cell := len(r.copier.pinned) / len(r.copier.fences)
	size, bad := 100*cell, 61*cell
	err := r.copier.turns(t.Context(), 1, 1, func(int, int) error {
		return r.copier.throughRing(r.alloc(int64(size)), size, 1, 1, func(_ []byte, first int) error {
			if first >= bad {
				return fmt.Errorf("piece %d", first/cell)
			}
			return nil
		})
	})
	assert.EqualError(t, err, "piece 61")
}
