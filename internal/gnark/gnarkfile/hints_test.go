package gnarkfile

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLinksEveryGadgetThatGnarkRegisters(t *testing.T) {
	const std = "github.com/consensys/gnark/std"
	list := func(field, path string) []string {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{join .`+field+` " "}}`, path).Output()
		require.NoError(t, err)
		return strings.Fields(string(out))
	}
	ours := list("Deps", ".")
	// Only a circuit on bw6-633 can use the gadgets for bls24-315.
	require.Subset(t, ours, slices.DeleteFunc(list("Imports", std), func(path string) bool { return strings.HasSuffix(path, "_bls24315") }))
	require.NotContains(t, ours, std)
}
