package release

import (
	"cmp"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
)

// listed is a package as go list describes it.
type listed struct {
	ImportPath, Dir   string
	GoFiles           []string
	ImportMap         map[string]string
	DepOnly, Standard bool
}

type importer func(path string) (*types.Package, error)

func (f importer) Import(path string) (*types.Package, error) { return f(path) }

// source type-checks packages for any system, which costs a fraction of compiling them.
type source struct {
	positions *token.FileSet
	files     map[string]*ast.File
	// withBodies says whose functions to check, beyond their signatures.
	withBodies func(listed) bool
}

func newSource(withBodies func(listed) bool) *source {
	return &source{token.NewFileSet(), map[string]*ast.File{}, withBodies}
}

// check returns the packages that match the pattern, without cgo, for a target such
// as "linux/arm64". It fails the test if they or their dependencies have an error.
func (s *source) check(t *testing.T, target, pattern string) (matched []*types.Package) {
	system, processor, _ := strings.Cut(target, "/")
	list := shell{fixture.Root(), []string{"GOOS=" + system, "GOARCH=" + processor, "CGO_ENABLED=0"}}.
		run(t, "go", "list", "-buildvcs=false", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,DepOnly,Standard", pattern)
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	for decoder := json.NewDecoder(strings.NewReader(list)); decoder.More(); { // dependencies come first
		var p listed
		require.NoError(t, decoder.Decode(&p))
		if checked[p.ImportPath] != nil {
			continue
		}
		config := types.Config{
			Sizes: types.SizesFor("gc", processor), IgnoreFuncBodies: !s.withBodies(p),
			Importer: importer(func(path string) (*types.Package, error) { return checked[cmp.Or(p.ImportMap[path], path)], nil }),
		}
		result, err := config.Check(p.ImportPath, s.positions, s.parse(t, p), nil)
		require.NoError(t, err, "for %s", target)
		if checked[p.ImportPath] = result; !p.DepOnly {
			matched = append(matched, result)
		}
	}
	return matched
}

func (s *source) parse(t *testing.T, p listed) (files []*ast.File) {
	for _, name := range p.GoFiles {
		path := filepath.Join(p.Dir, name)
		if s.files[path] == nil {
			file, err := parser.ParseFile(s.positions, path, nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			s.files[path] = file
		}
		files = append(files, s.files[path])
	}
	return files
}
