package layout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/layout"
)

func TestTheLongestDenseMSMsKeepTheWholeScratchArea(t *testing.T) {
	opened, err := circom.OpenKey(fixture.Chain.Key())
	require.NoError(t, err)
	defer func() { require.NoError(t, opened.Close()) }()
	for logSize, overlaps := range map[int]bool{10: true, 25: true, 26: false} {
		key := *opened
		key.Domain.LogSize = logSize
		assert.Equal(t, overlaps, layout.Spec(&key, false).Overlap, "2^%d rows", logSize)
	}
}
