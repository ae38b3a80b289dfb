package cuda

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/internal/kernels"
)

func TestImages(t *testing.T) {
	t.Run("were compiled from these sources", func(t *testing.T) {
		want, err := kernels.Stamp()
		require.NoError(t, err)
		stamp, err := os.ReadFile("images/stamp")
		require.NoError(t, err, "run `make kernels`")
		assert.Equal(t, want, strings.TrimSpace(string(stamp)), "run `make kernels`")
	})

	t.Run("are one for each unit, and under 12 MB together", func(t *testing.T) {
		total := 0
		for _, unit := range kernels.Units {
			image, err := Images.ReadFile("images/" + unit.Name + ".fatbin")
			require.NoError(t, err)
			assert.NotEmpty(t, image, unit.Name)
			total += len(image)
		}
		assert.Less(t, total, 12_000_000)
		embedded, err := Images.ReadDir("images")
		require.NoError(t, err)
		assert.Len(t, embedded, len(kernels.Units))
	})
}
