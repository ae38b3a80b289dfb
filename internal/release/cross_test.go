package release

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
)

// `make cross` also assembles and links, which takes minutes for each target.
func TestTheCommandTypeChecksForOtherSystems(t *testing.T) {
	fixture.Slow(t)
	dependOnCheckout(t)
	s := newSource(func(p listed) bool { return !p.Standard })
	for _, target := range []string{"linux/arm64", "darwin/arm64", "windows/amd64"} {
		t.Run(strings.ReplaceAll(target, "/", "-"), func(t *testing.T) { require.Len(t, s.check(t, target, "./cmd/provegraph"), 1) })
	}
}
