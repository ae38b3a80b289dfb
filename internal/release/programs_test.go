package release

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
)

// packages are those that a fragment may name without importing them.
var packages = strings.Fields(strings.ReplaceAll(`bytes context errors fmt io log os os/signal time
	@/ceremony @/cli @/curve @/gnark @/gpu @/gpu/device @/graph @/groth16 @/groth16/bellman @/groth16/circom @/pipelines @/service @/service/api @/service/client
	@/stage @/stages @/stages/calculator @/stages/stagetest @/tracing @/tracing/timeline
	github.com/consensys/gnark/constraint/solver github.com/consensys/gnark/frontend github.com/consensys/gnark/frontend/cs/r1cs`, "@", module))

// here changes what a test cannot have: a card, a fixed port, and the jobs that a comment stands for.
var here = strings.NewReplacer(`"cuda:0"`, `"cpu"`, `"http://127.0.0.1:7416"`, "serviceURL", "// Run jobs with session", "runJobs(session) //")

// TestTheManualsProgramsRun builds every block of Go in the manual into one program, in a module
// of its own, and runs each among a circuit's files. testdata/frames.txtar has what the fragments assume.
func TestTheManualsProgramsRun(t *testing.T) {
	dependOnCheckout(t)
	archive, err := txtar.ParseFile("testdata/frames.txtar")
	require.NoError(t, err)
	frames, blocks := map[string]string{}, map[string][]string{}
	for _, file := range archive.Files {
		frames[file.Name] = string(file.Data)
	}
	eachMatch(t, "(?s)```go\n(.*?)```", func(page string, match []string) {
		blocks[filepath.Base(page)] = append(blocks[filepath.Base(page)], here.Replace(match[1]))
	})

	user := shell{dir: t.TempDir(), env: []string{"GOWORK=off"}}
	write := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Join(user.dir, path.Dir(name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(user.dir, name), []byte(text), 0o600))
	}
	var imports, cases string
	var names []string
	for _, page := range slices.Sorted(maps.Keys(blocks)) {
		dir := "page_" + strings.NewReplacer(".md", "", "-", "_").Replace(page)
		write(dir+"/page.go", pageProgram(t, cmp.Or(frames[page], "func setUp() {}\n")+frames["every page"], blocks[page]))
		imports += fmt.Sprintf("import %s \"example.com/manual/%[1]s\"\n", dir)
		for i := range blocks[page] {
			names = append(names, fmt.Sprintf("%s/%d", page, i+1))
			cases += fmt.Sprintf("case %q: %s.Start(); %[2]s.Block%d()\n", names[len(names)-1], dir, i+1)
		}
	}
	write("main.go", fmt.Sprintf("package main\nimport \"os\"\n%sfunc main() { switch os.Getenv(\"BLOCK\") {\n%sdefault: os.Exit(9) } }\n", imports, cases))
	// Starting from our requirements needs no network.
	write("go.mod", readSource(t, "go.mod"))
	write("go.sum", readSource(t, "go.sum"))
	user.run(t, "go", "mod", "edit", "-module=example.com/manual", "-require="+module+"@v0.0.0", "-replace="+module+"="+fixture.Root())
	program := filepath.Join(user.dir, "manual.exe")
	user.run(t, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program)

	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			reader := shell{dir: t.TempDir(), env: []string{"BLOCK=" + name, "PROVEGRAPH_DEVICE=cpu", "XDG_CACHE_HOME=" + t.TempDir()}}
			require.NoError(t, os.CopyFS(reader.dir, os.DirFS(fixture.Multiplier.Path("."))))
			for _, config := range []string{"prover.yaml", "provegraph.yaml"} {
				require.NoError(t, os.WriteFile(filepath.Join(reader.dir, config), []byte(frames[config]), 0o600))
			}
			// Only a block with a main function reads the arguments.
			reader.run(t, program, "prove", "circuit.zkey", "witness.wtns", "proof.json", "public.json")
		})
	}
}

func readSource(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(fixture.Root(), name))
	require.NoError(t, err)
	return string(text)
}

// pageProgram returns a package with a function BlockN for each block, which is the block's own main if it has one.
func pageProgram(t *testing.T, frame string, blocks []string) string {
	files, declared := token.NewFileSet(), map[string]bool{}
	parse := func(text string) *ast.File {
		if !regexp.MustCompile(`(?m)^package `).MatchString(text) {
			text = "package page\n" + text
		}
		file, err := parser.ParseFile(files, "", text, parser.SkipObjectResolution)
		require.NoError(t, err, text)
		return file
	}
	var imports, code bytes.Buffer
	// add leaves out what is declared already, so a page's own text takes the place of an example's.
	add := func(file *ast.File, withImports bool) {
		for _, d := range file.Decls {
			var text bytes.Buffer
			require.NoError(t, format.Node(&text, files, d))
			switch name := regexp.MustCompile(`^\w+ (\(\w+ \w+\) )?\w+`).FindString(text.String()); {
			case strings.HasPrefix(text.String(), "import"):
				if withImports {
					fmt.Fprintln(&imports, &text)
				}
			case name == "" || !declared[name]:
				declared[name] = true
				fmt.Fprintln(&code, &text)
			}
		}
	}
	for i, block := range blocks {
		function := fmt.Sprintf("func Block%d() {", i+1)
		if strings.Contains(block, "func main() {") {
			add(parse(strings.Replace(block, "func main() {", function, 1)), true)
			continue
		}
		head := regexp.MustCompile(`^(import .*\n)*`).FindString(block)
		file := parse(head + function + "\n" + block[len(head):] + "}")
		ast.Inspect(file, completeStatements)
		add(file, true)
	}
	whole := strings.Contains(blocks[0], "package main\n") // which must import all that it uses
	if whole {
		return "package page\n" + imports.String() + code.String() + "func Start() {}\n"
	}
	add(parse(frame), true)
	for _, use := range regexp.MustCompile(`(?m)^//use (\S+)`).FindAllStringSubmatch(frame, -1) {
		add(parse(readSource(t, use[1])), false)
	}
	for _, p := range packages {
		if regexp.MustCompile(`[^\w."]`+path.Base(p)+`\.[A-Z]`).Match(code.Bytes()) && !strings.Contains(imports.String(), `"`+p+`"`) {
			fmt.Fprintf(&imports, "import %q\n", p)
		}
	}
	return "package page\n" + imports.String() + code.String()
}

// completeStatements adds what the manual leaves out after an assignment: the check of its error, and a use of its variables.
func completeStatements(node ast.Node) bool {
	block, ok := node.(*ast.BlockStmt)
	if !ok {
		return true
	}
	var complete []ast.Stmt
	for _, statement := range block.List {
		complete = append(complete, statement)
		if assignment, ok := statement.(*ast.AssignStmt); ok {
			for _, variable := range assignment.Lhs {
				if name, ok := variable.(*ast.Ident); ok && name.Name != "_" {
					call := map[bool]string{true: "check", false: "use"}[name.Name == "err"]
					complete = append(complete, &ast.ExprStmt{X: &ast.CallExpr{Fun: ast.NewIdent(call), Args: []ast.Expr{ast.NewIdent(name.Name)}}})
				}
			}
		}
	}
	block.List = complete
	return true
}
