//go:build linux

package release

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
)

// requireProves runs a binary in a directory that has only a circuit's files.
func requireProves(t *testing.T, binary string) {
	const c = fixture.Nested
	user := shell{t.TempDir(), []string{"XDG_CACHE_HOME=" + t.TempDir(), "PROVEGRAPH_DEVICE=cpu"}}
	require.NoError(t, os.CopyFS(user.dir, os.DirFS(c.Path(""))))
	user.run(t, binary, "fullprove", "input.json", "circuit.wasm", "circuit.zkey", "new.json", "new-public.json")
	require.NoError(t, circom.VerifyFiles(c.VerifyingKey(), c.Public(), filepath.Join(user.dir, "new.json")))
	assert.Contains(t, user.run(t, binary, "doctor"), "proved and verified on bls12-381")
}

func TestGoInstallFromAGitURL(t *testing.T) {
	if os.Getenv("CI") == "" {
		fixture.Slow(t)
	}
	dependOnCheckout(t)
	git, repository, bin := fixture.Program(t, "git"), t.TempDir(), t.TempDir()
	// Git may use files only, and finds the module's address in the new repository.
	env := []string{
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	// A commit of the working tree has what is not committed yet, and no ignored file.
	maintainer := shell{fixture.Root(), env}
	maintainer.run(t, git, "init", "--quiet", "--bare", repository)
	tree := []string{"--git-dir=" + repository, "--work-tree=.", "-c", "user.name=test", "-c", "user.email=test@example.com"}
	maintainer.run(t, git, append(tree, "add", "--all")...)
	maintainer.run(t, git, append(tree, "commit", "--quiet", "--message="+repository)...)
	commit := maintainer.run(t, git, append(tree, "rev-parse", "HEAD")...)

	// The dependencies are those that go.sum has vouched for already.
	user := shell{t.TempDir(), append(env, "GOBIN="+bin, "GONOPROXY="+module, "GOSUMDB=off", "GOWORK=off", "CGO_ENABLED=0")}
	forgetAfterwards(t, user, commit)
	user.run(t, "go", "install", module+"/cmd/provegraph@"+commit)

	binary := filepath.Join(bin, "provegraph")
	assert.Contains(t, user.run(t, binary, "version"), commit[:12])
	requireProves(t, binary)
}

// The tutorial's line runs as it is written, in a directory that has the checkout in it.
func TestTheTutorialsStageBuilds(t *testing.T) {
	if os.Getenv("CI") == "" {
		fixture.Slow(t) // go mod tidy may download modules
	}
	dependOnCheckout(t)
	user := shell{t.TempDir(), []string{"GOWORK=off", "PROVEGRAPH_DEVICE=cpu"}}
	require.NoError(t, os.Symlink(fixture.Root(), filepath.Join(user.dir, "provegraph")))
	require.NoError(t, os.CopyFS(user.dir, os.DirFS(fixture.Multiplier.Path(""))))
	require.NoError(t, os.Symlink(".", filepath.Join(user.dir, "circuit_js")))
	require.NoError(t, os.Mkdir(filepath.Join(user.dir, "audit"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(user.dir, "audit", "main.go"), []byte(readSource(t, "examples/audit/main.go")), 0o600))
	eachMatch(t, `\(cd audit .*\n.*`, func(_ string, match []string) {
		assert.Contains(t, user.run(t, fixture.Program(t, "sh"), "-ec", match[0]+" 2>&1"), "input.json: public signal 0 is 33")
	})
}

// forgetAfterwards takes the test's commit out of the module cache again. A cache of
// the test's own would have every dependency compiled anew.
func forgetAfterwards(t *testing.T, user shell, commit string) {
	cache, version := user.run(t, "go", "env", "GOMODCACHE"), "*-"+commit[:12]
	t.Cleanup(func() {
		for _, pattern := range []string{
			module + "@" + version,
			"cache/download/" + module + "/@v/" + version + ".*",
			"cache/download/" + module + "/@v/list",
			fmt.Sprintf("cache/vcs/%x*", sha256.Sum256([]byte("git3:https://"+module))),
		} {
			paths, err := filepath.Glob(filepath.Join(cache, pattern))
			assert.NoError(t, err)
			for _, path := range paths {
				assert.NoError(t, exec.Command("chmod", "-R", "u+w", path).Run()) // go makes them read-only
				assert.NoError(t, os.RemoveAll(path))
			}
		}
	})
}

func TestTheArchiveOfMakeDist(t *testing.T) {
	fixture.Slow(t)
	dependOnCheckout(t)
	cc, user := fixture.Program(t, "cc"), shell{t.TempDir(), []string{"PROVEGRAPH_DEVICE=cpu"}}
	shell{dir: fixture.Root()}.run(t, fixture.Program(t, "make"), "dist", "DISTDIR="+user.dir, "VERSION=v9.9.9")
	name := "provegraph-v9.9.9-linux-" + user.run(t, "go", "env", "GOARCH")
	user.run(t, "sha256sum", "--check", name+".tar.gz.sha256")
	user.run(t, "tar", "-xzf", name+".tar.gz")
	user.dir = filepath.Join(user.dir, name)

	t.Run("has a checksum for each of its parts", func(t *testing.T) {
		checked := user.run(t, "sha256sum", "--check", "SHA256SUMS") + "\n"
		for _, path := range []string{
			"bin/provegraph", "bin/provegraph-gnark-v0.16.3", "lib/libprovegraph.so", "lib/libprovegraph.a", "include/provegraph.h", "share/doc/provegraph/README.md",
			"share/bash-completion/completions/provegraph", "share/zsh/site-functions/_provegraph", "share/fish/vendor_completions.d/provegraph.fish",
		} {
			assert.Contains(t, checked, path+": OK\n")
		}
	})
	t.Run("has a command that knows its version", func(t *testing.T) {
		assert.Contains(t, user.run(t, filepath.Join(user.dir, "bin", "provegraph"), "--version"), " v9.9.9 ")
	})
	t.Run("has a command that proves", func(t *testing.T) { requireProves(t, filepath.Join(user.dir, "bin", "provegraph")) })
	for binary, version := range map[string]string{"provegraph": "v0.14.0", "provegraph-gnark-v0.16.3": "v0.16.3"} {
		t.Run("has a command with the hints of gnark "+version, func(t *testing.T) {
			files, binary := filepath.Join(fixture.Root(), "testdata", "gnark", version, "emulated"), filepath.Join(user.dir, "bin", binary)
			proof, public, in := filepath.Join(t.TempDir(), "proof"), filepath.Join(t.TempDir(), "public"), shell{files, user.env}
			assert.Empty(t, in.run(t, binary, "gnark", "prove", "circuit.r1cs", "proving.key", "verifying.key", "witness.bin", proof, public))
			assert.Equal(t, "OK: the proof is valid", in.run(t, binary, "gnark", "verify", "verifying.key", public, proof))
		})
	}
	t.Run("has completions that bash takes", func(t *testing.T) {
		assert.Contains(t, user.run(t, fixture.Program(t, "bash"), "-c", ". share/bash-completion/completions/provegraph && complete -p"), "provegraph")
	})
	for kind, flags := range map[string][]string{
		"shared": {"-Llib", "-lprovegraph", "-Wl,-rpath,$ORIGIN/lib"},
		"static": {"lib/libprovegraph.a", "-ldl", "-lresolv"},
	} {
		t.Run("has a "+kind+" library that proves", func(t *testing.T) {
			program := filepath.Join(fixture.Root(), "cmd", "libprovegraph", "testdata", "symbols.c")
			user.run(t, cc, append([]string{program, "-Iinclude", "-pthread", "-o", kind}, flags...)...)
			proof, public, _ := strings.Cut(user.run(t, "./"+kind, filepath.Join(fixture.Root(), "testdata", "bellman", "bits"), fixture.Chain.Path("")), "\n")
			key, err := os.ReadFile(fixture.Chain.VerifyingKey())
			require.NoError(t, err)
			require.NoError(t, circom.VerifyJSON(key, []byte(public), []byte(proof)))
		})
	}
}
