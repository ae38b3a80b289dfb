package gnarkfile

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLinksEveryGadgetThatGnarkRegisters(t *testing.T) {
	const std = "github.com/consensys/gnark/std"
	dependencies := func(path string) []string {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{join .Deps " "}}`, path).Output()
		require.NoError(t, err)
		return strings.Fields(string(out))
	}
	ours := dependencies(".")
	require.Subset(t, ours, dependencies(std))
	require.NotContains(t, ours, std)
}
