package cli_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cli"
)

func TestTheManualsCommandsTakeTheirFlags(t *testing.T) {
	command, flag := regexp.MustCompile("(?m)(?:^|`|bin/)provegraph ([a-z][^`#\n]*)"), regexp.MustCompile(`--[a-z][a-z0-9-]*`)
	pages, err := filepath.Glob("../docs/*.md")
	require.NoError(t, err)
	checked := 0
	for _, page := range pages {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, match := range command.FindAllStringSubmatch(string(text), -1) {
			line, _, _ := strings.Cut(match[1], " | ")
			words := strings.Fields(line)
			if i := slices.IndexFunc(words, flag.MatchString); i >= 0 {
				words = words[:i]
			}
			for _, name := range flag.FindAllString(line, -1) {
				var help bytes.Buffer
				require.Zero(t, cli.Run(t.Context(), append(words, "--help"), &help, &help), "%s: %s", page, match[0])
				assert.Contains(t, help.String(), " "+name+" ", "%s: %s", page, match[0])
				checked++
			}
		}
	}
	assert.NotZero(t, checked)
}
