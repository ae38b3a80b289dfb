package pipelines_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
)

func TestTheManualsConfigurationsAreValid(t *testing.T) {
	for _, page := range []string{"configuration.md", "circom.md", "supraseal.md"} {
		text, err := os.ReadFile(filepath.Join(fixture.Root(), "docs", page))
		require.NoError(t, err)
		blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(text), -1)
		require.NotEmpty(t, blocks, page)
		for _, block := range blocks {
			_, err := mustLoad(t, pipelines.Sources{File: file(t, "c.yaml", block[1])}).Topology(nil)
			require.NoError(t, err, block[1])
		}
	}
}
