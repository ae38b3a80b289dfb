//go:build linux

package clients_test

import (
	"context"
	"encoding/binary"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cli"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
)

// TestMain makes the test binary serve as the program too.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "provegraph" {
		cli.Main()
	}
	m.Run()
}

// outside is a directory with a service running beside it, and the program on the PATH.
type outside struct {
	*testing.T
	dir     string
	environ []string
}

// faulty is the program, except that if its argument's directory is not there, it makes that and runs some commands.
const faulty = `#!/bin/sh
mkdir "$2" 2>/dev/null || exec provegraph stdio
read request
eval "$3"`

// largeKey is the multiplier's with a last section that readers skip, so that its digest has two pieces.
func largeKey(t *testing.T) []byte {
	const size = 17 << 20
	key, err := os.ReadFile(fixture.Multiplier.Key())
	require.NoError(t, err)
	key[8]++
	key = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(key, 99), size)
	return append(key, make([]byte, size)...)
}

func newOutside(t *testing.T) outside {
	if testing.Short() {
		t.Skip("packing a client takes seconds")
	}
	const token = "0123456789abcdef"
	bin, keys := t.TempDir(), t.TempDir()
	releases := filepath.Join(fixture.Root(), "testdata", "releases")
	self, err := os.Executable()
	require.NoError(t, err)
	for link, to := range map[string]string{
		bin + "/provegraph": self, keys + "/circuit.wasm": fixture.Multiplier.Path("circuit.wasm"),
		keys + "/circuit.zkey": fixture.Multiplier.Key(), keys + "/endless.zkey": fixture.Multiplier.Key(),
		keys + "/release.zkey": releases + "/first/circuit.zkey", keys + "/release.wasm": releases + "/first/circuit.wasm",
	} {
		require.NoError(t, os.Symlink(to, link))
	}
	require.NoError(t, os.WriteFile(bin+"/faulty", []byte(faulty), 0o700))
	require.NoError(t, os.WriteFile(keys+"/large.zkey", largeKey(t), 0o600))
	s, err := service.Start(t.Context(), service.Options{
		Keys: keys, Data: t.TempDir(), MinFree: 1 << 20, Listen: "127.0.0.1:0", Token: token, Config: pipelines.Config{Device: "cpu"},
		Calculators: map[string][]string{"endless": {"sh", "-c", "sleep 600", "<input>", "<output>"}}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		require.NoError(t, s.Shutdown(now))
	})
	return outside{t, t.TempDir(), append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "PROVEGRAPH_DEVICE=cpu", "XDG_CACHE_HOME="+t.TempDir(),
		"SERVICE="+s.URL(), "TOKEN="+token, "CIRCUITS="+filepath.Join(fixture.Root(), "testdata", "circom"), "PYTHONDONTWRITEBYTECODE=1",
		"RELEASES="+releases, "LARGE="+keys+"/large.zkey", "FAULTY="+bin+"/faulty")}
}

func (o outside) run(program string, args ...string) {
	cmd := exec.CommandContext(o.Context(), program, args...)
	cmd.Dir, cmd.Env = o.dir, o.environ
	out, err := cmd.CombinedOutput()
	require.NoError(o, err, "%s", out)
}

func TestNode(t *testing.T) {
	source, modules := filepath.Join(fixture.Root(), "clients", "node"), fixture.NodeModules(t)
	tsc := fixture.Program(t, filepath.Join(source, "node_modules", ".bin", "tsc"))
	o := newOutside(t)
	o.environ = append(o.environ, "MODULES="+modules)
	require.NoError(t, os.CopyFS(o.dir, os.DirFS(filepath.Join(source, "test"))))
	o.run("npm", "pack", source)
	o.run("npm", "install", "--prefix", ".", "--offline", "--no-audit", "provegraph-0.1.0.tgz")
	o.run("node", "--test", "--test-timeout=120000", "client.test.mjs")

	typed := `import { groth16 } from "provegraph";
		export const signals: Promise<string[]> = groth16.fullProve({ a: [1n] }, "c.wasm", "c.zkey").then((r) => r.publicSignals);`
	require.NoError(t, os.WriteFile(filepath.Join(o.dir, "typed.ts"), []byte(typed), 0o600))
	o.run(tsc, "--noEmit", "--strict", "--target", "es2022", "--module", "node16", "typed.ts")
}

func TestPython(t *testing.T) {
	source := filepath.Join(fixture.Root(), "clients", "python")
	python := fixture.Program(t, filepath.Join(fixture.Root(), ".tools", "python", "bin", "python"))
	o := newOutside(t)
	o.run(python, "-m", "pip", "wheel", "--no-build-isolation", "--no-index", source)
	o.run(python, "-m", "pip", "install", "--no-index", "--find-links", ".", "--target", "installed", "provegraph")
	o.environ = append(o.environ, "PYTHONPATH=installed")
	o.run(python, "-m", "unittest", "discover", filepath.Join(source, "tests"))
}

func TestOneInstallProvesWithNothingOnThePath(t *testing.T) {
	if testing.Short() {
		t.Skip("packing a binary takes seconds")
	}
	python, node := filepath.Join(fixture.Root(), ".tools", "python", "bin", "python"), fixture.Program(t, "node")
	fixture.Program(t, filepath.Join(filepath.Dir(python), "wheel"))
	fixture.Program(t, filepath.Join(fixture.Root(), "clients", "node", "node_modules", ".bin", "tsc"))
	self, err := os.Executable()
	require.NoError(t, err)
	o := outside{t, t.TempDir(), os.Environ()}
	o.run("make", "-C", fixture.Root(), "packages", "BINARY="+self, "DISTDIR="+o.dir)
	o.run("npm", "install", "--prefix", ".", "--offline", "--no-audit", "provegraph-0.1.0.tgz")
	o.run(python, "-m", "pip", "install", "--no-index", "--find-links", ".", "--target", "installed", "provegraph")

	o.environ = []string{"PROVEGRAPH_DEVICE=cpu", "PYTHONPATH=installed"}
	key, witness := fixture.Multiplier.Key(), fixture.Multiplier.Path("witness.wtns")
	o.run(node, "-e", `require("provegraph").groth16.prove(...process.argv.slice(1)).then((r) => require("assert").ok(r.proof.pi_a))`, key, witness)
	o.run(python, "-c", `import provegraph, sys; assert provegraph.local().prove(*sys.argv[1:]).proof["pi_a"]`, key, witness)
}
