package suggest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestHint(t *testing.T) {
	names := []string{"ntt", "h-msm", "tail-msm", "tail-msm/cpu"}
	t.Run("offers the nearest name in any case", func(t *testing.T) {
		assert.Equal(t, ` (did you mean "tail-msm/cpu"?)`, Hint("tail-msm/gpu", names))
		assert.Equal(t, ` (did you mean "ntt"?)`, Hint("NTT", names))
	})
	t.Run("offers nothing when nothing is near", func(t *testing.T) {
		assert.Empty(t, Hint("verify", names))
		assert.Empty(t, Hint("verify", nil))
	})
}
