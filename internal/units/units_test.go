package units_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/internal/units"
)

func TestBytes(t *testing.T) {
	for n, want := range map[int64]string{-1: "0 B", 0: "0 B", 460: "460 B", 2970: "2.9 KiB", 704 << 10: "704 KiB", 1 << 30: "1.0 GiB", 900 << 40: "900 TiB"} {
		assert.Equal(t, want, units.Bytes(n))
	}
}
