//go:build linux

package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/provegraph/provegraph/cli"
	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/standin"
)

func TestMain(m *testing.M) {
	testscript.Main(leakChecked{m}, map[string]func(){"provegraph": func() { cli.Main() }, "plain-gnark": plainGnark})
}

// scripts runs the scripts of a directory, in which $C is testdata/circom and
// `exits N COMMAND` is exec with that exit code.
func scripts(t *testing.T, dir string, environ ...string) {
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, "C="+filepath.Join(fixture.Root(), "testdata", "circom"), "XDG_CACHE_HOME="+filepath.Join(env.WorkDir, ".cache")), environ...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				err := ts.Exec(args[1], args[2:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
					ts.Fatalf("want exit status %s, got %v", args[0], err)
				}
			},
		},
	})
}

func TestScripts(t *testing.T) { scripts(t, "testdata/cpu", "PROVEGRAPH_DEVICE=cpu") }

func TestScriptsOnCard(t *testing.T) {
	libraries := os.Getenv("LD_LIBRARY_PATH")
	if !cudatest.OnCard() {
		libraries = filepath.Dir(standin.New(t, standin.Config{}).Path)
	}
	scripts(t, "testdata/card", "LD_LIBRARY_PATH="+libraries)
}
