package pipelines_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/pipelines"
)

func TestSize(t *testing.T) {
	t.Run("reads what people write, and prints what it reads", func(t *testing.T) {
		for text, want := range map[string]pipelines.Size{
			"16GiB": 16 << 30, "16 gib": 16 << 30, "16Gi": 16 << 30, "16g": 16 << 30, "16G": 16 << 30,
			"16 GB": 16e9, "16gb": 16e9, "16\u00a0GB": 16e9, "1.5GiB": 3 << 29, ".5g": 1 << 29, "2TiB": 2 << 40,
			"512m": 512 << 20, "4kB": 4000, "4097B": 4097, "7 bytes": 7,
			"17179869184": 16 << 30, "16_000_000": 16e6, "1.6e10": 16e9, "0": 0, "auto": 0,
		} {
			var got, again pipelines.Size
			require.NoError(t, got.UnmarshalText([]byte(text)), text)
			assert.Equal(t, want, got, text)
			require.NoError(t, again.UnmarshalText([]byte(got.String())), text)
			assert.Equal(t, want, again, text)
		}
	})
	t.Run("refuses what is ambiguous or impossible", func(t *testing.T) {
		for _, text := range []string{"", "16", "16384", "0.5", "1,5GB", "1,024MiB", "-1GiB", "16 gigs", "50%", "GiB", "9000000TiB", "1e99"} {
			assert.ErrorContains(t, new(pipelines.Size).UnmarshalText([]byte(text)), "bad size", text)
		}
	})
}
