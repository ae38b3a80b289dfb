package release

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
)

// eachMatch visits the matches of a pattern in the README and the manual.
func eachMatch(t *testing.T, pattern string, visit func(page string, match []string)) {
	pages, err := filepath.Glob(filepath.Join(fixture.Root(), "docs", "*.md"))
	require.NoError(t, err)
	found := 0
	for _, page := range append(pages, filepath.Join(fixture.Root(), "README.md")) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
			visit(page, match)
			found++
		}
	}
	require.NotZero(t, found)
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	punctuation := regexp.MustCompile(`[^\w\n #-]`)
	eachMatch(t, `(?:\]\(|src=")([^:#)"]*)(?:#([^)]*))?[)"]`, func(page string, match []string) {
		target := page
		if match[1] != "" {
			target = filepath.Join(filepath.Dir(page), match[1])
		}
		_, err := os.Stat(target)
		if !assert.NoError(t, err, page) || match[2] == "" {
			return
		}
		text, err := os.ReadFile(target)
		require.NoError(t, err)
		anchors := strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(string(text), "")), " ", "-")
		assert.True(t, strings.Contains(anchors, "#-"+match[2]+"\n"), "%s: %s has no heading %s", page, target, match[2])
	})
}

func TestTheManualsGoNamesExist(t *testing.T) {
	// The pages also name gnark's groth16, so ours is left out.
	var names []string
	declared := map[string]bool{}
	for _, dir := range strings.Fields(`ceremony cli cuda cuda/cudatest curve filecoin gnark gpu gpu/device graph groth16/bellman groth16/circom pipelines
		service service/client stage stages stages/calculator stages/stagetest tracing tracing/timeline`) {
		files, err := filepath.Glob(filepath.Join(fixture.Root(), dir, "*.go"))
		require.NoError(t, err)
		names = append(names, filepath.Base(dir))
		for _, path := range files {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			ast.Inspect(file, func(node ast.Node) bool {
				switch node := node.(type) {
				case *ast.FuncDecl:
					declared[file.Name.Name+"."+node.Name.Name] = true
					return false
				case *ast.TypeSpec:
					declared[file.Name.Name+"."+node.Name.Name] = true
				case *ast.ValueSpec:
					for _, name := range node.Names {
						declared[file.Name.Name+"."+name.Name] = true
					}
				}
				return true
			})
		}
	}
	eachMatch(t, `\b(?:`+strings.Join(names, "|")+`)\.[A-Z][a-z]\w*`, func(page string, match []string) {
		assert.True(t, declared[match[0]], "%s: there is no %s", page, match[0])
	})
}
